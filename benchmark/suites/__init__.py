"""Suites: named tasks, with frozen test scenarios and endless training ones."""

from .catalogue import AnySuite, load_any_suite, load_suite, shipped_suite, shipped_suites
from .files import FileSuite
from .frozen import FrozenSuite
from .suite import Suite
from .task import LineTask, Task

__all__ = [
    "AnySuite",
    "FileSuite",
    "FrozenSuite",
    "LineTask",
    "Suite",
    "Task",
    "load_any_suite",
    "load_suite",
    "shipped_suite",
    "shipped_suites",
]
