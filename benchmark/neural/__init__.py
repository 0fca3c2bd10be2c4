"""The learners whose networks torch trains. It needs the `torch` extra."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; this needs `pip install 'switchfl[torch]'`", name=error.name) from None
