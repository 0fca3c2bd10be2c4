import resource
import sys
from types import SimpleNamespace

import pytest

from switchfl_benchmark.speed import scale


@pytest.mark.parametrize(("platform", "unit"), [("linux", 2**10), ("darwin", 2**20)])
def test_peak_memory_is_read_in_each_systems_unit(monkeypatch, platform, unit):
    monkeypatch.setattr(scale, "sys", SimpleNamespace(platform=platform))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // unit
    assert int(scale._peak_megabytes().replace(",", "")) == pytest.approx(before, abs=1)


def test_windows_needs_no_resource_module(monkeypatch):
    monkeypatch.setattr(scale, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "resource", None)
    assert scale._peak_megabytes() == "unknown"
