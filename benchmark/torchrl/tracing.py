"""Runs a policy's tensor operations without the TensorDicts around them, which take longer than a small network."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from ..errors import UserError, one_line

Outputs = dict[str, torch.Tensor]
Ask = Callable[[torch.Tensor, torch.Tensor], Outputs]
_MOST_CALLS_BETWEEN_CHECKS = 1000


class Traced:
    """Records `ask` once for each number of rows, and then repeats those operations.

    A recording misses whatever the policy does outside torch, so it is compared with the policy now and then.
    """

    def __init__(self, ask: Ask) -> None:
        self._ask, self._calls, self._next_check = ask, 0, 2
        self._by_rows: dict[int, Ask] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Recordings cannot be pickled, so a copy makes its own."""
        return vars(self) | {"_by_rows": {}}

    def __call__(self, observations: torch.Tensor, masks: torch.Tensor) -> Outputs:
        if (rows := masks.shape[0]) not in self._by_rows:
            self._by_rows[rows] = self._record(observations.clone(), masks.clone())
        self._calls += 1
        if self._calls < self._next_check:
            return self._by_rows[rows](observations, masks)
        self._next_check += min(self._calls, _MOST_CALLS_BETWEEN_CHECKS)
        expected = self._ask(observations.clone(), masks.clone())
        outputs = self._by_rows[rows](observations, masks)
        try:
            torch.testing.assert_close(outputs, expected, rtol=0, atol=0, equal_nan=True)
        except AssertionError:
            raise UserError("the policy answers differently from its trace; use traced=False") from None
        return outputs

    def _record(self, observations: torch.Tensor, masks: torch.Tensor) -> Ask:
        try:
            module = make_fx(lambda *inputs: self._ask(*inputs), pre_dispatch=True)(observations, masks)
            module.graph.eliminate_dead_code()  # such as the action's log-probability
            module.recompile()
            return _without_python(module, observations, masks)
        except RuntimeError as error:
            raise UserError(f"the policy cannot be traced, so use traced=False: {one_line(error)}") from None


def _without_python(module: torch.nn.Module, *examples: torch.Tensor) -> Ask:
    """TorchScript runs the operations in half the time. It is deprecated, but its successor needs a C++ compiler."""
    with torch.no_grad(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        script = torch.jit.trace(module, examples, check_trace=False, strict=False).forward

    def ask(observations: torch.Tensor, masks: torch.Tensor) -> Outputs:
        with torch.inference_mode(), torch.jit.optimized_execution(False):  # fused operations would round differently
            return script(observations, masks)

    return ask
