import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from browsers import SCREENS, expect, screen, watched
from markdown_it import MarkdownIt
from runs import own, refusal, run, switchfl

from switchfl_benchmark.leaderboard.build import build
from switchfl_benchmark.leaderboard.charts import Axis
from switchfl_benchmark.leaderboard.curves import learning_curve
from switchfl_benchmark.leaderboard.entry import StoredEntry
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
    for entry in ("flatland3/v1/hold", "flatland3/v1/dispatcher", "networks/v1/hold"):
        shutil.copytree(SHIPPED / entry, root / entry)
    (root / "classic" / "v1" / "best" / "curves.csv").write_text("steps,a <b> loss\n0,-3\n10,nan\n2e6,8\n")
    assert switchfl("leaderboard", root).code == 0
    return root


@pytest.fixture(scope="module", params=SCREENS)
def browser_page(request):
    with screen(request.param) as page:
        yield page


@pytest.fixture
def page(root, browser_page):
    with watched(browser_page, root / "index.html"):
        browser_page.goto((root / "index.html").as_uri())
        yield browser_page


def test_a_suite_with_the_competitions_score_says_so(root, tmp_path):
    shutil.copytree(SHIPPED / "mainline/v1/hold", tmp_path / "mainline/v1/hold")
    built = build(tmp_path)
    for name in ("README.md", "index.html"):
        assert b"its results are not comparable" in built[name]
        assert b"its results are not comparable" not in (root / name).read_bytes()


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


def test_a_first_click_sorts_the_best_first_and_names_stay_text(page):
    table = page.locator("#classic-v1 table.local")
    names = table.locator("td.name").all_inner_texts
    best_first = ["best", HOSTILE, "a floor"]
    assert names() == best_first
    for heading in ("Rank", "Delivered"):
        table.get_by_role("button", name=heading).click()
        assert names() == best_first
        table.get_by_role("button", name=heading).click()
        assert names() == best_first[::-1]
    table.get_by_role("button", name="Never departed").click()
    assert names()[-1] == "a floor"
    table.get_by_role("button", name="best").click()
    assert table.locator("tbody", has_text="classic/v1/best").locator("dd").first.inner_text().startswith(f"@{HOSTILE}")
    assert page.locator("#classic-v1 table.global td.name").all_inner_texts() == ["seer"]
    assert "Other episodes." in page.locator("table.references").inner_text()
    assert page.locator("#flatland3-v1 table.tasks").first.locator("tbody td").count() == 2 * 16
    assert page.locator("#flatland3-v1 .by-task circle").count() == 2 * 15
    assert page.title() == "SwitchFL leaderboard"


def test_labels_names_and_details_can_be_read_at_any_width(page):
    width = page.viewport_size["width"]

    def boxes(selector):
        return page.locator(selector).evaluate_all("all => all.map((each) => each.getBoundingClientRect().toJSON())")

    assert min(box["height"] for box in boxes(".chart text")) >= 12
    for frame in ("#networks-v1 .by-task", "#flatland3-v1 .curves"):
        (outer,), labels = boxes(frame), boxes(f"{frame} text")
        assert all(outer["left"] <= box["left"] and box["bottom"] <= outer["bottom"] for box in labels)
    page.get_by_role("button", name="dispatcher").click()
    for scrolled in (0, 9999):
        page.locator(".scrolls").evaluate_all(f"all => all.forEach((each) => each.scrollLeft = {scrolled})")
        shown = boxes(".chart text, td.name, .details:not([hidden]) dd, .caveat")
        assert all(box["left"] >= 0 and box["right"] <= width for box in shown)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_seeds_curves_and_cost_are_shown(root, page):
    board, stored = page.locator("#flatland3-v1"), StoredEntry(root / "flatland3" / "v1" / "dispatcher")
    shares = [100 * run.result.summary.delivered for run in stored.runs]
    expect(board.locator(".cost")).to_have_text([stored.entry.training_budget, "-"])
    board.get_by_role("button", name="Training").click()
    board.get_by_role("button", name="Training").click()
    expect(board.locator(".cost").last).to_have_text("-")
    board.get_by_role("button", name="dispatcher").click()
    expect(board.locator("dd.seed").first).to_be_visible()
    expect(board.locator("dd.seed")).to_contain_text([f"{share:.1f}% delivered" for share in shares])
    dots = [float(dot.get_attribute("cx").rstrip("%")) for dot in board.locator("circle.seed").all()]
    assert dots == pytest.approx(shares, abs=0.06)
    expect(board.locator(".curves polyline")).to_have_count(len(shares))
    expect(board.locator(".curves")).to_contain_text("CPU minutes")
    expect(page.locator("#classic-v1 .curves")).to_contain_text("a <b> loss")
    expect(page.locator("#classic-v1 .curves polyline")).to_have_attribute("points", "0.0,100.0 100.0,0.0")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("n,validation_delivered,cpu_seconds\n0,,0\n1,0.5,120", ("CPU minutes", "Validation: delivered %", [(2, 50)])),
        ("loss,cpu_seconds\n3,60", ("CPU minutes", "loss", [(1, 3)])),
        ("step,loss\n1,inf\n2,1e308", ("step", "loss", [])),
    ],
)
def test_the_columns_of_a_learning_curve(tmp_path, content, expected):
    (tmp_path / "curves.csv").write_text(content)
    assert learning_curve(tmp_path) == expected


def test_a_long_curve_is_thinned_and_keeps_its_ends(tmp_path):
    (tmp_path / "curves.csv").write_text("step,loss\n" + "".join(f"{step},1\n" for step in range(5000)))
    points = learning_curve(tmp_path).points
    assert len(points) <= 101 and (points[0], points[-1]) == ((0, 1), (4999, 1))


@pytest.mark.parametrize("values", [[0], [0.3], [-7, 1e-3], [-5e99], [-1e-300], [12, 4e6]])
def test_an_axis_holds_its_values_and_has_a_few_labels(values):
    axis = Axis.around(values)
    assert all(0 <= axis.place(value) <= 100 for value in values) and 2 <= len(axis.ticks) <= 6


def test_a_strangers_table_is_kept(tmp_path):
    (tmp_path / "results.csv").write_text("my,own")
    assert "left alone" in refusal("leaderboard", tmp_path)
