"""Every dotted name that users have been shown can be imported: in today's docs, and in those of each release."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = ["README.md", "docs/*.md", "conf/**/*.yaml", "leaderboard/**/result.json", "tests/released/*/**/result.json"]
SOURCES.append("tests/released/*/names.txt")


def names_in(text):
    yield from re.findall(r"(?<![\w/.])switchfl(?:_benchmark)?(?:\.\w+)+(?::\w+)?", text)
    for module, names in re.findall(r"from (switchfl[\w.]*) import (\([^)]*\)|[\w, ]+)", text):
        yield from (f"{module}.{name.split()[0]}" for name in names.strip("()").split(",") if name.strip())


def test_names_are_found_in_prose_imports_and_configs():
    text = "`switchfl.a.B`.\nfrom switchfl import C, d as e\n_target_: switchfl_benchmark.f:G\nswitchfl/h.py"
    assert sorted(names_in(text)) == ["switchfl.C", "switchfl.a.B", "switchfl.d", "switchfl_benchmark.f:G"]


@pytest.mark.parametrize("pattern", SOURCES)
def test_every_name_can_be_imported(pattern):
    paths = list(ROOT.glob(pattern))
    assert paths
    for name in sorted({name for path in paths for name in names_in(path.read_text(encoding="utf-8"))}):
        pkgutil.resolve_name(name)
