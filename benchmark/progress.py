"""Progress bars."""

from tqdm import tqdm

# The monitor is a thread, and the runner forks.
tqdm.monitor_interval = 0


def progress_bar(description: str, total: int, unit: str, done: int = 0) -> tqdm:
    """A bar on standard error that appears only once the job has taken a second."""
    return tqdm(desc=description, total=total, unit=unit, initial=done, delay=1, mininterval=0.5, leave=False)
