import copy
import dataclasses
import pickle
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from episodes import passing, recorded, standoff
from PIL import Image, ImageColor
from railways import E, W, classic, draw, tangle, train, turns

from switchfl import ASyncSwitchEnv
from switchfl.engine.network import network_of
from switchfl.recording import Status
from switchfl.render import MapPicture, animation, colours, save_gif, save_time_distance
from switchfl.render.time_distance import time_distance_figure
from switchfl.render.traces import route_of, traces_along, visits_by_train
from switchfl.scenario import DepartureDelays, Stop


def pixels(image, colour):
    """Where the image has this colour, as rows and columns."""
    return np.argwhere((np.asarray(image) == ImageColor.getrgb(colour)).all(axis=-1))


def picture_of(recording, tick):
    image = MapPicture(recording.scenario).draw(recording.at(tick), tick, recording.waits_at(tick))
    return np.asarray(image)[:-50]  # without the legend


def test_trains_are_drawn_where_they_are_in_the_colour_of_their_status():
    recording = recorded(passing())
    broken, held = (colours.STATUS_COLOURS[status] for status in (Status.BROKEN_DOWN, Status.HELD))
    assert not len(pixels(picture_of(recording, 0), colours.RESERVED))
    frame = picture_of(recording, 6)
    assert len(pixels(frame, colours.RESERVED)) > 500
    # Train 0 is at (0, 2) and train 1 at (1, 6), on a map of 13 cells that is about 545 pixels wide.
    offset = np.median(pixels(frame, held), axis=0) - np.median(pixels(frame, broken), axis=0)
    assert offset / (545 / 13) == pytest.approx([1, 4], abs=0.2)
    assert len(pixels(picture_of(recording, 8), broken)) < 20


@pytest.mark.parametrize(("breakdowns", "name"), [((), "delayed"), ([(2, 0, 1)], "broken down or delayed")])
def test_a_delayed_train_is_not_called_broken_down(breakdowns, name):
    scenario = draw("╶──────╴", train((0, 1, E), (0, 6), stops=[Stop(((0, 3, E),), 9, 50)]))
    recording = recorded(dataclasses.replace(scenario, delays=DepartureDelays(9, 3, 3, 0), breakdowns=breakdowns))
    labels = time_distance_figure(recording, 0).axes[0].get_legend_handles_labels()[1]
    assert name in labels and "broken down" not in labels
    assert MapPicture(recording.scenario).draw(recording.at(5), 5, {}).width == 600


def test_rgb_array_follows_the_episode_and_leaves_it_alone():
    env, twin = ASyncSwitchEnv(classic()[7], render_mode="rgb_array"), ASyncSwitchEnv(classic()[7])
    assert env.render().shape[1:] == (600, 3)
    frames = [env.render() for number, _ in enumerate(turns(env)) if number % 30 == 0]
    list(turns(twin))
    assert np.array_equal(env.train_actions, twin.train_actions)
    assert frames[0].dtype == np.uint8 and frames[0].shape[1:] == (600, 3)
    assert len({frame.tobytes() for frame in frames}) == len(frames) > 2
    for duplicate in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert np.array_equal(duplicate.render(), env.render())
    env.reset(options={"scenario": classic()[0]})
    fresh = ASyncSwitchEnv(classic()[0], render_mode="rgb_array")
    fresh.reset()
    assert np.array_equal(env.render(), fresh.render())


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_human_keeps_one_window_until_closed():
    matplotlib.use("agg")
    from matplotlib import pyplot

    env = ASyncSwitchEnv(passing(), render_mode="human")
    before = set(pyplot.get_fignums())
    for _ in turns(env, stop_share=0):
        if env.tick < 6:
            assert env.render() is None
    env.render()
    (window,) = set(pyplot.get_fignums()) - before
    env.render_mode = "rgb_array"
    assert np.array_equal(pyplot.figure(window).axes[0].images[0].get_array(), env.render())
    env.close()
    assert set(pyplot.get_fignums()) == before


def test_no_render_mode_warns():
    with pytest.warns(UserWarning, match="render_mode"):
        assert ASyncSwitchEnv(passing()).render() is None


def test_the_renderer_is_imported_only_when_used():
    program = "import sys, switchfl; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert modules & {"switchfl", "switchfl.render", "matplotlib", "PIL"} == {"switchfl"}


def test_gif_has_a_frame_a_tick_at_the_asked_width_and_rate(tmp_path, monkeypatch):
    recording = recorded(passing())
    save_gif(recording, tmp_path / "a.gif", width=301, fps=5)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.width, gif.n_frames, gif.info["duration"]) == (301, recording.ticks + 1, 200)
        gif.seek(6)
        assert len(pixels(gif.convert("RGB"), colours.RESERVED)) > 100
    monkeypatch.setattr(animation, "MAX_FRAMES", 8)
    save_gif(recording, tmp_path / "a.gif", width=200)
    with Image.open(tmp_path / "a.gif") as gif:
        assert 4 < gif.n_frames <= 8
    for options in ({"width": 5}, {"fps": 0}):
        with pytest.raises(ValueError, match="must"):
            save_gif(recording, tmp_path / "b.gif", **options)


def test_the_diagram_runs_along_the_route_and_on_to_the_target():
    recording = recorded(standoff())
    visits = visits_by_train(recording)
    route = route_of(recording, 0, visits[0])
    assert [network_of(recording.scenario).place_of(node) for node in route] == [(0, c, E) for c in range(2, 12)]
    traces = {trace.train: trace for trace in traces_along(recording, route, visits)}
    assert sorted(traces) == [0, 1, 2]
    assert not traces[1].same_way and sorted(set(traces[1].points)) == [(2, 8), (3, 7), (4, 6), (5, 5), (30, 5)]
    assert traces[2].same_way and traces[2].points[-2:] == [(16, 2), (30, 2)]
    bars = {bar.get_label(): bar for bar in time_distance_figure(recording, 0).axes[0].collections}
    assert bars["deadlocked"].get_segments()[0].tolist() == [[5, 3], [30, 3]]


def test_a_train_that_turns_at_a_dead_end_keeps_gaining_distance():
    recording = recorded(draw("╶───╴", train((0, 2, W), (0, 3))))
    (line,) = (line for line in time_distance_figure(recording, 0).axes[0].lines if line.get_label() == "train 0")
    assert sorted(set(map(tuple, line.get_xydata().tolist()))) == [(2 + cell, cell) for cell in range(6)]


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")])
def test_diagram_formats(tmp_path, name, start):
    save_time_distance(recorded(passing()), 1, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_diagram_refuses_an_unknown_train_or_format(tmp_path):
    with pytest.raises(ValueError, match="no train 2"):
        save_time_distance(recorded(passing()), 2, tmp_path / "a.png")
    with pytest.raises(ValueError, match="must end in"):
        save_time_distance(recorded(passing()), 0, tmp_path / "a.doc")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_any_railway_can_be_drawn(seed):
    recording = recorded(tangle(seed), router="random")
    picture = MapPicture(recording.scenario, 160)
    frames = {picture.draw(recording.at(tick), tick, recording.waits_at(tick)).tobytes() for tick in (0, 9, 30)}
    assert len(frames) == 3
    for handle in range(len(recording.scenario.trains))[:3]:
        assert time_distance_figure(recording, handle).axes[0].get_title("left").startswith(f"Train {handle},")
