"""Progress bars."""

import sys

from tqdm import tqdm

# The monitor is a thread, and the runner forks.
tqdm.monitor_interval = 0
_FIRST_PAUSE_IN_LOGS, _PAUSE_IN_LOGS = 3, 10  # seconds


class ProgressBar(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if not sys.stderr.isatty():
            self.mininterval = _PAUSE_IN_LOGS
        return super().display(msg, pos)


def progress_bar(description: str, total: int, unit: str, done: int = 0) -> ProgressBar:
    """A bar on standard error, for jobs that take a while. In a log file it is redrawn only now and then.

    `update(0)` redraws it too. The rate is the mean since the start, as a smoothed one would miss the time before that.
    """
    pause = 0.2 if sys.stderr.isatty() else _FIRST_PAUSE_IN_LOGS
    return ProgressBar(
        desc=description,
        total=total,
        unit=unit,
        initial=done,
        delay=1,
        mininterval=pause,
        miniters=0,
        smoothing=0,
        leave=False,
    )
