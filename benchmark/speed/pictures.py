"""Rendering, and each step of `switchfl replay`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from switchfl import ASyncSwitchEnv, Scenario
from switchfl.baselines import COMPILED_BASELINES, shortest_path_policy
from switchfl.recording import record_episode
from switchfl.render import save_gif, save_page, save_time_distance
from switchfl.simulation import Simulation

from .measuring import Row, case, median_seconds, seconds


def measure(seed: int) -> Iterator[Row]:
    for name in ("small", "stage_14"):
        _, (scenario, *_), departures = case(name, seed)
        yield Row("env.render()", name, f"{render_seconds(scenario) * 1e3:.1f} ms a frame")
        figures = replay_figures(scenario, departures)
        yield Row("replay: record", name, f"{figures['record_seconds']:.3f} s for {figures['decisions']:,} decisions")
        yield Row("replay: diagram", name, f"{figures['diagram_seconds']:.2f} s")
        for step, label in (("page", "page"), ("gif", "GIF")):
            taken, size = figures[f"{step}_seconds"], figures[f"{step}_bytes"]
            yield Row(f"replay: {label}", name, f"{taken:.2f} s, {size / 1e3:,.0f} kB")


def render_seconds(scenario: Scenario, repeats: int = 20) -> float:
    """One `env.render()` for `rgb_array`, a third of the way through a shortest-path episode."""
    env = ASyncSwitchEnv(scenario, render_mode="rgb_array", skip_forced=True)
    env.reset()
    while env.active_train is not None and env.tick < scenario.horizon // 3:
        switch = env.agent_selection
        env.step(shortest_path_policy(env, switch, env.active_train, env.infos[switch]["action_mask"]))
    return median_seconds(env.render, repeats)


def replay_figures(scenario: Scenario, departures: str = "automatic", repeats: int = 3) -> dict[str, float]:
    """The seconds that each step of `switchfl replay` takes on a shortest-path episode, and the files' bytes."""
    router = COMPILED_BASELINES["shortest_path"]
    simulation = Simulation([scenario], departures, router.observer, keep_choices=True)
    router.play(simulation)
    recording = record_episode(scenario, departures, simulation.choices)
    with tempfile.TemporaryDirectory() as folder:
        page, diagram, gif = (Path(folder) / name for name in ("page.html", "diagram.png", "episode.gif"))
        return {
            "decisions": int(recording.outcome.decisions),
            "record_seconds": median_seconds(lambda: record_episode(scenario, departures, simulation.choices), repeats),
            "page_seconds": median_seconds(lambda: save_page(recording, page), repeats),
            "diagram_seconds": median_seconds(lambda: save_time_distance(recording, 0, diagram), repeats),
            "gif_seconds": seconds(lambda: save_gif(recording, gif)),  # too long to repeat
            "page_bytes": page.stat().st_size,
            "gif_bytes": gif.stat().st_size,
        }
