"""How far a worker has come with the episodes that it is playing."""

from collections.abc import Callable


class UnderWay:
    """Another thread asks it, so that the loops that play do no work for it, and compiled ones need not stop."""

    def __init__(self) -> None:
        self.clear()

    def follow(self, ticks_played: Callable[[], int], horizons: int) -> None:
        self.share: Callable[[], float] = lambda: ticks_played() / horizons

    def clear(self) -> None:
        self.share = lambda: 0.0
