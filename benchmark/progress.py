"""Progress bars."""

import sys

from tqdm import tqdm

# The monitor is a thread, and the runner forks.
tqdm.monitor_interval = 0


def progress_bar(description: str, total: int, unit: str, done: int = 0) -> tqdm:
    """A bar on standard error, for jobs that take a while. In a log file it is redrawn only now and then."""
    pause = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        desc=description, total=total, unit=unit, initial=done, delay=1, mininterval=pause, miniters=1, leave=False
    )
