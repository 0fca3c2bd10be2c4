"""The page, in a real Chromium."""

import io
import shutil

import numpy as np
import pytest
from episodes import passing, recorded, standoff
from PIL import Image, ImageColor
from railways import E, draw, train

from switchfl.recording import Status
from switchfl.render import colours, save_page

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a recording, and afterwards checks that the page had no error and loaded no other file."""
    page, problems, path = browser.new_page(viewport={"width": 1100, "height": 700}), [], tmp_path / "la gare é.html"
    page.on("pageerror", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(path.as_uri()) or problems.append(request.url))

    def open_page(recording, address="", **options):
        save_page(recording, path, **options)
        page.goto(path.as_uri() + address)
        expect(page.locator("#clock")).to_contain_text("tick", timeout=30_000)
        return page

    yield open_page
    page.close()
    assert not problems


def on_map(page, colour):
    """The pixels of the map that have this colour once the next frame is drawn, as x and y."""
    page.evaluate("new Promise(requestAnimationFrame)")
    image = np.asarray(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB"))
    return np.argwhere((image == ImageColor.getrgb(colours.STATUS_COLOURS.get(colour, colour))).all(axis=-1))[:, ::-1]


def test_a_deadlock_is_explained_and_shown(show):
    page = show(recorded(standoff()))
    card = page.locator(".deadlock")
    expect(card.locator(".wait")).to_have_text(
        ["train 0 waits for train 1", "train 1 waits for train 0", "train 2 waits for train 0, since tick 17"]
    )
    assert not len(on_map(page, Status.DEADLOCKED))
    card.get_by_text("Formed at tick 6").click()
    expect(page.locator("#clock")).to_have_text("tick 6 of 30")
    expect(page.locator("#legend")).to_contain_text("2 deadlocked")
    assert len(on_map(page, Status.DEADLOCKED)) > 500

    decision = page.locator(".decision").first
    expect(decision.locator(".heading")).to_have_text("train 0 at switch_0-6 from westticks 5\N{EN DASH}29")
    expect(decision.locator(".closed")).to_have_text(["east", "south"])
    expect(decision.locator(".taken")).to_have_text("STOP")
    expect(decision.locator(".reason")).to_have_text(
        [
            "east: the line is reserved by an oncoming train (train 1)",
            "south: the train's target is unreachable from that exit",
        ]
    )
    page.uncheck("#forced")
    expect(page.locator(".decision")).to_have_count(0)


def test_time_controls(show):
    recording = recorded(passing())
    page = show(recording, "#tick=3")
    clock = page.locator("#clock")
    expect(clock).to_contain_text("tick 3 of")
    page.locator("#slider").fill("6")
    expect(page.locator("#legend")).to_contain_text("1 held1 broken down")
    assert all(len(on_map(page, colour)) > 200 for colour in (Status.HELD, Status.BROKEN_DOWN, colours.RESERVED))
    page.keyboard.press("ArrowRight")
    expect(clock).to_contain_text("tick 7 of")
    page.click("#back")
    page.wait_for_url("**/*#tick=6")
    page.select_option("#speed", "100")
    page.click("#play")
    expect(clock).to_have_text(f"tick {recording.ticks} of {recording.ticks}")
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#legend")).to_contain_text("2 arrived")


def test_zoom_pan_and_choosing_a_train(show):
    page = show(recorded(passing()), "#tick=6")
    corner = np.array([page.locator("#map").bounding_box()[axis] for axis in "xy"])

    def place(status):
        return corner + np.median(on_map(page, status), axis=0)

    held, gap = place(Status.HELD), place(Status.HELD) - place(Status.BROKEN_DOWN)
    page.mouse.move(*held)
    page.mouse.wheel(0, 400 * np.log(2))
    expect(page.locator("#pointer")).to_have_text("(1, 6), train 1")
    assert place(Status.HELD) == pytest.approx(held, abs=4)
    assert place(Status.HELD) - place(Status.BROKEN_DOWN) == pytest.approx(gap / 2, abs=4)
    page.mouse.down()
    page.mouse.move(*(held + 60))
    page.mouse.up()
    assert place(Status.HELD) == pytest.approx(held + 60, abs=4)
    page.click("#fit")
    page.mouse.click(*place(Status.HELD))
    expect(page.locator("#decisions-title")).to_have_text("Decisions for train 1")
    expect(page.locator("#journey")).to_contain_text("held(1, 6) → (0, 1)")
    expect(page.locator(".decision.now .reason")).to_contain_text("oncoming train (train 0)")
    with page.expect_download() as download:
        page.click("#save")
    assert Image.open(download.value.path()).format == "PNG"


def test_names_stay_text(show):
    name = '</title></script><img src=x onerror="document.title=1">{{ 7*7 }} é'
    page = show(recorded(draw("╶──╴", train((0, 1, E), (0, 3)))), title=name, remark=name)
    assert page.title() == page.inner_text("h1") == page.inner_text("#remark") == name
    expect(page.locator("img")).to_have_count(0)


def test_a_train_may_be_given_in_numpys_integers(show):
    start, target, times = np.array([0, 1, E]), np.array([0, 3]), np.array([2, 40])
    page = show(recorded(draw("╶──╴", train(tuple(start), tuple(target), *times))), "#train=0")
    expect(page.locator("#journey")).to_contain_text("(0, 1) → (0, 3) at speed 1May depart at tick 2, due at tick 40")


def test_a_million_decisions_make_a_small_page(show, tmp_path):
    trains = [train((row, 1, E), (row, 4), due=2400) for row in range(0, 850, 2)]
    recording = recorded(draw("╶─┭──╴\n  ╵\n" * 425, *trains, horizon=2400), router="hold")
    assert recording.outcome.decisions > 1_000_000
    page = show(recording, "#tick=2000")
    assert next(tmp_path.glob("*.html")).stat().st_size < 200_000
    expect(page.locator("#legend")).to_contain_text("425 held")
    expect(page.locator(".decision")).to_have_count(20)
    page.get_by_text("405 more").click()
    expect(page.locator(".decision")).to_have_count(40)
