import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from runs import own, refusal, run, switchfl

from switchfl_benchmark.results import open_result

HOSTILE = '=1+1 <img src=x onerror="document.title=1"> | *a* _b_ [c](d) `e` &amp; \\'
REFERENCE = "name: Oracle\nstanding: Other episodes.\nsuites: [{suite: classic, version: 1, delivered: 0.99}]"
SHIPPED = Path(__file__).parents[3] / "leaderboard"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    results, root = tmp_path_factory.mktemp("results"), tmp_path_factory.mktemp("leaderboard")
    routers = {"best": "router=shortest_path", HOSTILE: "router=random", "a floor": "router=hold"}
    for number, (name, router) in enumerate((routers | {"seer": own("nearest_global")}).items()):
        folder = run(results / str(number), router).folder
        metadata = [f"name={name}", f"description=@{HOSTILE}\n# x", "link=https://example.org/a)(b"]
        assert switchfl("submit", folder, *metadata, f"leaderboard={root}").code == 0
    (root / "references").mkdir()
    (root / "references" / "oracle.yaml").write_text(REFERENCE)
    shutil.copytree(SHIPPED / "flatland3" / "v1" / "hold", root / "flatland3" / "v1" / "hold")
    assert switchfl("leaderboard", root).code == 0
    return root


@pytest.fixture(scope="module")
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium).new_page()


def test_names_stay_text_in_markdown_csv_and_svg(root):
    tokens = MarkdownIt("commonmark").enable("table").parse((root / "README.md").read_text("utf-8"))
    (cell,) = [token.children for token in tokens if "onerror" in token.content]
    assert [child.type for child in cell[:3]] == ["link_open", "text", "link_close"]
    assert cell[1].content == HOSTILE
    assert cell[4].attrs["href"] == "https://example.org/a%29%28b"
    with (root / "results.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    ranks = [(row["track"], row["rank"], row["router"]) for row in rows[:4]]
    assert ranks == [
        ("local", "1", "best"),
        ("local", "2", f"'{HOSTILE}"),
        ("local", "3", "a floor"),
        ("global", "1", "seer"),
    ]
    assert rows[0]["description"].startswith("'@")
    assert HOSTILE[:20] in "".join(ElementTree.parse(root / "classic-v1.svg").getroot().itertext())


def test_marl_eval_has_every_episode(root):
    (runs,) = json.loads((root / "marl-eval.json").read_text())["classic-v1"]["demo"]["best"].values()
    episodes = open_result(root / "classic" / "v1" / "best").result.episodes
    assert runs["step_1"]["score"] == pytest.approx([episode.score for episode in episodes], abs=1e-6)
    assert runs["absolute_metrics"]["delivered"] == [0.85]


def test_check_notices_stale_files_and_a_strangers_readme_is_kept(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy")
    (copy / "README.md").write_bytes((copy / "README.md").read_bytes().replace(b"\n", b"\r\n"))
    assert switchfl("leaderboard", copy, "check=true").code == 0
    shutil.rmtree(copy / "classic" / "v1" / "seer")
    assert "not current" in refusal("leaderboard", copy, "check=true")
    (copy / "README.md").write_text("My own notes")
    assert "left alone" in refusal("leaderboard", copy)
    assert (copy / "README.md").read_text() == "My own notes"


def test_the_page_in_a_browser(root, page):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((root / "index.html").as_uri())
    table = page.locator("#classic-v1 table.local")
    names = table.locator("summary").all_inner_texts
    assert names() == ["best", HOSTILE, "a floor"]
    table.get_by_role("button", name="Never departed").click()
    assert names()[0] == "a floor"
    table.get_by_role("button", name="Delivered").click()
    table.get_by_role("button", name="Delivered").click()
    assert names() == ["a floor", HOSTILE, "best"]
    table.get_by_text("best", exact=True).click()
    assert table.locator("details[open] dd").first.inner_text().startswith(f"@{HOSTILE}")
    assert page.locator("#classic-v1 table.global summary").all_inner_texts() == ["seer"]
    assert "Other episodes." in page.locator("table.references").inner_text()
    assert page.locator("#flatland3-v1 table.tasks").first.locator("tbody td").count() == 16
    assert page.locator("#flatland3-v1 svg circle").count() == 15
    assert (page.title(), requests, errors) == ("SwitchFL leaderboard", [(root / "index.html").as_uri()], [])


def test_a_strangers_table_is_kept(tmp_path):
    (tmp_path / "results.csv").write_text("my,own")
    assert "left alone" in refusal("leaderboard", tmp_path)
