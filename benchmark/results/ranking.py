"""The one rule by which routers, and the checkpoints of a training run, are ranked."""


def rank_key(delivered: float, score: float) -> tuple[float, float]:
    """From the means over episodes of the share delivered and of the score. Ascending order is best first.

    Rounding keeps the noise of float sums from breaking a tie.
    """
    return -round(delivered, 12), -round(score, 12)
