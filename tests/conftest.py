import contextlib
import sys

# TensorBoard and marl-eval import absl, whose log handler keeps the stderr of that moment. When Hydra sets up logging,
# the handler closes that stream unless it is the real one, and pytest's capture would be lost for all later tests.
with contextlib.redirect_stderr(sys.__stderr__), contextlib.suppress(ModuleNotFoundError):
    import absl.logging  # noqa: F401
