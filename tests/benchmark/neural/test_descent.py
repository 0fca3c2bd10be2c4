import copy

import torch

from switchfl_benchmark.neural.descent import Descent


def loss_of(networks, rows, scale):
    return scale * networks["policy"](rows).square().mean() + networks["critic"](rows).abs().mean() / 10


def test_it_takes_exactly_the_steps_of_clipping_and_torchs_adam():
    torch.manual_seed(0)
    ours = torch.nn.ModuleDict({"policy": torch.nn.Linear(20, 3), "critic": torch.nn.Linear(20, 1)})
    stock = copy.deepcopy(ours)
    descent, optimizer, clipped = Descent(ours), torch.optim.Adam(stock.parameters(), fused=True), []
    for step in range(20):
        rows, scale = torch.randn(50, 20), 10.0 ** (step % 4 - 2)
        descent.learning_rate = optimizer.param_groups[0]["lr"] = 0.01 / (1 + step)
        descent.step(loss_of(ours, rows, scale))
        optimizer.zero_grad()
        loss_of(stock, rows, scale).backward()
        clipped += [bool(torch.nn.utils.clip_grad_norm_(each.parameters(), 1.0) > 1) for each in stock.values()]
        optimizer.step()
    assert any(clipped) and not all(clipped)
    expected = dict(stock.named_parameters())
    for name, weights in stock.named_parameters():
        expected |= {f"{name}.{part}": tensor for part, tensor in optimizer.state[weights].items()}
    torch.testing.assert_close(descent.tensors(), expected, rtol=0, atol=0)
