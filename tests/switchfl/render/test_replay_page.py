"""The page, in real browsers."""

import base64
import io
import re

import numpy as np
import pytest
from browsers import SCREENS, expect, screen, watched
from episodes import passing, recorded, standoff
from PIL import Image, ImageColor
from railways import E, W, classic, draw, train

from switchfl.engine.state import TrainAction
from switchfl.recording import Status, record_episode
from switchfl.render import colours, save_page

# Frames come only when a test asks for them, so that a playback is the same on any machine.
MANUAL_FRAMES = """
    let [now, callbacks] = [performance.now(), []];
    performance.now = () => now;
    window.requestAnimationFrame = (callback) => callbacks.push(callback);
    window.runFrames = (count, milliseconds) => {
        while (count--) {
            now += milliseconds;
            for (const callback of callbacks.splice(0)) callback(now);
        }
    };
    null
"""


@pytest.fixture(scope="module", params=SCREENS)
def page(request):
    with screen(request.param) as page:
        yield page


@pytest.fixture
def show(page, tmp_path):
    path = tmp_path / "la gare é.html"

    def open_page(recording, address="", **options):
        save_page(recording, path, **options)
        page.goto("about:blank")
        page.goto(path.as_uri() + address)
        expect(page.locator("#clock")).to_contain_text("tick")
        return page

    with watched(page, path):
        yield open_page


def long_run():
    """Train 0 runs for 120 cells. The router holds train 1 at its switch, and train 2 stands behind it."""
    trains = [train((0, 1, E), (0, 121)), train((2, 1, E), (2, 6)), train((2, 1, E), (2, 6))]
    return recorded(draw(f"╶{'─' * 120}╴\n\n╶──┭──╴\n   ╵", *trains, horizon=130), router="hold")


def play(page, ticks):
    """Start a playback, and run it for this many ticks at the usual ten a second."""
    page.evaluate("new Promise(requestAnimationFrame)")
    page.evaluate(MANUAL_FRAMES)
    page.keyboard.press(" ")
    run_on(page, ticks)


def run_on(page, ticks):
    page.evaluate(f"runFrames(10, {ticks * 10})")


def map_image(page):
    """The map once the next frame is drawn."""
    page.evaluate("window.runFrames ? runFrames(1, 0) : new Promise(requestAnimationFrame)")
    encoded = page.evaluate("document.getElementById('map').toDataURL()").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))


def pixels(image, colour):
    """Those of this colour, as x and y."""
    return np.argwhere((image == ImageColor.getrgb(colours.STATUS_COLOURS.get(colour, colour))).all(axis=-1))[:, ::-1]


def on_map(page, colour):
    return pixels(map_image(page), colour)


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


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
    assert len(on_map(page, Status.DEADLOCKED)) > 300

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
    assert all(len(on_map(page, colour)) > 100 for colour in (Status.HELD, Status.BROKEN_DOWN, colours.RESERVED))
    page.keyboard.press("ArrowRight")
    expect(clock).to_contain_text("tick 7 of")
    page.click("#back")
    expect(page).to_have_url(re.compile("#tick=6$"))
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
    page.mouse.wheel(0, round(400 * np.log(2)))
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


def test_every_lost_train_is_listed_and_marked(show):
    page = show(long_run(), "#tick=60&view=0,0,8,4")
    expect(page.locator("#outcome")).to_contain_text("2 stranded")
    expect(page.locator("#lost p")).to_have_text(
        ["train 1: held by the router since tick 4", "train 2: behind train 1 since tick 4"]
    )
    expect(page.locator("#train option")).to_have_text(["none", "0", "1 (stranded)", "2 (stranded)"])
    assert len(on_map(page, colours.INK)) > 150  # their outlines
    page.locator("#lost").get_by_text("train 2").click()
    expect(page.locator("#journey .ending")).to_have_text("Ends stranded: behind train 1 since tick 4")
    expect(page.locator("#journey .cause")).to_have_text("Now behind train 1 since tick 4")
    page.locator("#journey .cause").get_by_text("tick 4").click()
    expect(page.locator("#clock")).to_have_text("tick 4 of 130")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_flatland_policys_episode_has_causes_and_no_decisions(show):
    head_on = draw("╶──────╴", train((0, 1, E), (0, 7)), train((0, 6, W), (0, 0)))
    page = show(record_episode(head_on, "automatic", np.full((60, 2), TrainAction.FORWARD)))
    expect(page.locator("#lost p")).to_have_count(2)
    page.get_by_text("Sealed at tick").click()
    expect(page.locator("#journey .ending")).to_contain_text("Ends deadlocked: waiting for train")
    expect(page.locator("#decisions-title")).to_be_hidden()


def test_a_deadlocks_card_links_to_the_decision_that_sealed_it(show):
    page = show(recorded(classic()[7]))
    expect(page.locator(".seal")).to_have_text(re.compile(r"Sealed at tick 27: train 4 was sent south at switch_21-9"))
    page.get_by_text("Sealed at tick").click()
    expect(page.locator("#clock")).to_have_text("tick 27 of 94")
    expect(page.locator("#decisions-title")).to_have_text("Decisions for train 4")
    expect(page.locator(".decision.now .taken")).not_to_have_text("STOP")
    expect(page.locator(".decision.now")).to_be_in_viewport()
    expect(page.locator("#map")).to_be_in_viewport(ratio=0.9)


def test_the_map_follows_the_chosen_train_until_it_is_let_go(show):
    page = show(long_run(), "#tick=5&view=50,-3,10,6")

    def train_in_view():  # its reserved track has its colour too, but is thin
        return np.bincount(on_map(page, Status.MOVING)[:, 0]).max(initial=0) > 15

    assert not train_in_view()
    page.select_option("#train", "0")
    play(page, 0)
    for _ in range(3):
        assert train_in_view()
        run_on(page, 25)
    page.keyboard.press("Escape")
    run_on(page, 25)
    assert not train_in_view()


def test_the_address_gives_the_same_view(show):
    recording = recorded(classic()[7])
    page = show(recording)
    page.get_by_text("Formed at tick").click()
    expect(page).to_have_url(re.compile("#tick=56&view="))
    seen = map_image(page)
    show(recording, "#" + page.url.partition("#")[2])
    assert (
        np.abs(map_image(page).astype(int) - seen) > 64
    ).mean() < 0.001  # a train's number may snap to another pixel
    assert len(pixels(seen, Status.DEADLOCKED)) > 2 * len(on_map(show(recording, "#tick=56"), Status.DEADLOCKED))


def test_the_address_keeps_up_with_a_playback_and_a_pause_stays_on_its_tick(show):
    page = show(long_run(), "#view=1,NaN,0,0")
    play(page, 7.8)
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator("#clock")).to_have_text("tick 7 of 130")
    expect(page).to_have_url(re.compile("#tick=7$"))
    page.keyboard.press(" ")
    run_on(page, 5)
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#clock")).to_have_text("tick 7 of 130")


def test_a_slow_click_in_the_panel_during_play_chooses_the_train(show):
    page = show(recorded(classic()[7]), "#tick=54")
    page.mouse.move(*centre(page.locator("#decisions .heading").get_by_text("train 4")))
    play(page, 0)
    page.mouse.down()
    run_on(page, 5)
    page.mouse.up()
    run_on(page, 2)
    expect(page.locator("#decisions-title")).to_have_text("Decisions for train 4")
    expect(page.locator("#play")).to_have_text("Pause")


def test_the_keys_work_after_a_click_and_tab_still_reaches_the_controls(show):
    page = show(long_run(), "#tick=9")
    clock, button = page.locator("#clock"), page.locator("#play")
    page.focus("#train")
    page.select_option("#train", "1")
    page.focus("#train")
    page.keyboard.press("ArrowRight")
    expect(clock).to_have_text("tick 10 of 130")
    expect(page.locator("#train")).to_have_value("1")
    page.click("#back")
    play(page, 0.5)
    expect(button).to_have_text("Pause")
    expect(clock).to_have_text("tick 9 of 130")
    page.focus("#play")
    page.keyboard.press("Tab")
    page.keyboard.press(" ")
    run_on(page, 5)
    expect(button).to_have_text("Play")
    expect(clock).to_have_text("tick 10 of 130")


def test_a_pinch_zooms(show, page):
    if not page.evaluate("navigator.maxTouchPoints"):
        pytest.skip("needs a touch screen")
    show(recorded(passing()), "#tick=6")

    def gap():
        held, broken = (np.median(on_map(page, status), axis=0) for status in (Status.HELD, Status.BROKEN_DOWN))
        return np.hypot(*(held - broken))

    (x, y), before, screen = centre(page.locator("#map")), gap(), page.context.new_cdp_session(page)
    for kind, reach in [("touchStart", 60), ("touchMove", 45), ("touchMove", 30), ("touchEnd", 0)]:
        fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert gap() == pytest.approx(before / 2, abs=4)
    expect(page.locator("#train")).to_have_value("-1")


def test_a_saved_picture_has_the_episode_the_tick_and_the_legend(show):
    page = show(recorded(passing()), "#tick=6", title="mine on classic, episode 7")
    page.evaluate("""() => {
        const pens = CanvasRenderingContext2D.prototype, write = pens.fillText;
        window.written = [];
        pens.fillText = function (text, ...place) { written.push(text); write.call(this, text, ...place) };
    }""")
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "mine-on-classic-episode-7-tick-6.png"
    assert re.search(
        "mine on classic, episode 7 tick 6 of .* 1 held 1 broken", " ".join(map(str, page.evaluate("written")))
    )
    picture, shown = np.asarray(Image.open(download.value.path()).convert("RGB")), map_image(page)
    assert (picture[: len(shown)] == shown).all()
    assert all(len(pixels(picture[len(shown) :], colour)) > 30 for colour in (Status.HELD, Status.BROKEN_DOWN))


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
