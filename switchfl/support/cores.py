"""How many threads or processes to use. Kernels release the interpreter lock."""

import operator
import os


def thread_count(threads: int | None, jobs: int) -> int:
    """The threads to use for `jobs` pieces of work. None means one for each core that the process may use."""
    if threads is None:
        threads = _usable_cores() if jobs > 1 else 1
    if operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return max(min(threads, jobs), 1)


def _usable_cores() -> int:
    """joblib heeds the affinity mask and a container's quota. SLURM may grant cores without setting either."""
    import joblib  # not on import of switchfl, which it would slow

    cores, granted = joblib.cpu_count(), os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(min(cores, int(granted)), 1) if granted.isdecimal() else cores
