"""How amounts become features between -1 and 1."""

from ..compiled import inlined


@inlined
def squash(amount: float, half: float) -> float:
    """Maps any amount into -1..1, and `half` to 0.5."""
    return amount / (abs(amount) + half)


@inlined
def nearness(moves: float) -> float:
    return 12 / (12 + max(moves, 0.0))
