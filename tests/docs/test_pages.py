"""The manual's links, paths and tables agree with the repository."""

import re
import runpy
import tomllib

import pytest
from manual import PAGES, ROOT, prose, text_of

SOURCES = [path for folder in ("switchfl", "benchmark") for path in sorted((ROOT / folder).rglob("*.py"))]
TREE = [
    path for folder in ("switchfl", "benchmark", "conf", "tests", "docs", ".ci") for path in (ROOT / folder).rglob("*")
]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page.read_text("utf-8"))):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target.read_text("utf-8")), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"(docs/{page})" not in text_of("README.md")] == []


def test_paths_in_pages_and_docstrings_exist():
    """A path counts as ours if it begins with the name of one of our folders. Capitals mark a placeholder."""
    folders = {path.parent.name for path in TREE} - {"leaderboard"}
    known = {"/".join(path.parts[-length:]) for path in TREE for length in range(1, 7)} | folders
    for path in [*PAGES.values(), *SOURCES]:
        named = re.findall(r"`([a-z_.]+/[a-z0-9_./]*)`", path.read_text("utf-8"))
        assert [name for name in named if name.split("/")[0] in folders and name.rstrip("/") not in known] == [], path


@pytest.mark.parametrize(("folder", "package"), [("switchfl", "switchfl"), ("benchmark", "switchfl_benchmark")])
def test_the_architecture_lists_the_layers_in_their_enforced_order(folder, package):
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    (layers,) = [contract["layers"] for contract in contracts if contract.get("containers") == [package]]
    depths = {name: depth for depth, layer in enumerate(reversed(layers)) for name in layer.split(" | ")}
    table = text_of("architecture.md").split(f"| In `{folder}/` |")[1].split("\n\n")[0]
    listed = [name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)", row.split("|")[1])]
    assert set(listed) - {"weights"} == depths.keys() - {"__main__"}
    order = [depths[name] for name in listed if name in depths]
    assert order == sorted(order)


def test_the_extras_are_those_of_the_package():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    table = text_of("getting-started.md").split("| Extra |")[1].split("\n\n")[0]
    assert {name for row in table.splitlines()[2:] for name in re.findall(r"`(.+?)`", row.split("|")[1])} == set(extras)


def test_the_tables_of_figures_are_those_of_the_entries():
    tables = runpy.run_path(str(ROOT / "docs" / "tables.py"))
    for page in tables["PAGES"]:
        text = page.read_text("utf-8")
        assert tables["refreshed"](text) == text, "run `make results`"
        edited = re.sub(r"(<!-- table .*\n\n(?:.*\n){2}.*?)\d", r"\g<1>x", text, count=1)
        assert edited != text
        assert tables["refreshed"](edited) == text
