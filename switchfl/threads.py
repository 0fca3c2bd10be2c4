"""Runs kernels on several threads. They release the interpreter lock."""

import operator
import os


def thread_count(threads: int | None, jobs: int) -> int:
    """The threads to use for `jobs` pieces of work. None means one for each core."""
    if threads is None:
        threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return max(min(threads, jobs), 1)
