"""Adam, with a limit on the gradient of each network."""

import functools

import torch
from torch.optim.adam import adam

_MOST_GRADIENT_NORM = 1.0
_adam = functools.partial(
    adam, fused=True, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0, amsgrad=False, maximize=False
)


class Descent:
    """Does what `clip_grad_norm_` and `torch.optim.Adam` do, whose bookkeeping takes a tenth of a small update."""

    def __init__(self, networks: torch.nn.ModuleDict) -> None:
        self._named: dict[str, torch.Tensor] = dict(networks.named_parameters())
        self._parameters = list(self._named.values())
        self._sizes = [len(list(network.parameters())) for network in networks.values()]
        self._steps = [each.new_zeros(()) for each in self._parameters]
        self._means, self._squares = ([torch.zeros_like(each) for each in self._parameters] for _ in range(2))
        self.learning_rate = 0.0

    @torch.no_grad()
    def step(self, loss: torch.Tensor) -> None:
        gradients, first = list(torch.autograd.grad(loss, self._parameters, materialize_grads=True)), 0
        for size in self._sizes:
            _clip(gradients[first : first + size])
            first += size
        _adam(self._parameters, gradients, self._means, self._squares, [], self._steps, lr=self.learning_rate)

    def tensors(self) -> dict[str, torch.Tensor]:
        """The weights, and all that Adam remembers of each."""
        tensors = dict(self._named)
        for name, *state in zip(self._named, self._steps, self._means, self._squares, strict=True):
            tensors |= zip((f"{name}.step", f"{name}.exp_avg", f"{name}.exp_avg_sq"), state, strict=True)
        return tensors


def _clip(gradients: list[torch.Tensor]) -> None:
    norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
    if not (factor := _MOST_GRADIENT_NORM / (norm + 1e-6)) >= 1:  # NaN too
        torch._foreach_mul_(gradients, factor)
