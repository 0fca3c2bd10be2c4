"""From a `RailEnv` to a scenario."""

import copy
import dataclasses
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from ..engine.state import TrainState
from ..scenario import MAX_TIME, Place, Scenario, ScenarioError, Stop, Train, check_size
from . import flatland_compat as flatland
from .breakdowns import ScheduledBreakdowns, breakdown_sources, draw_breakdowns, effects_of
from .delays import delay_notes, delay_sources, draw_delays
from .scores import changes, score_of


def capture(env: flatland.RailEnv) -> Scenario:
    undisrupted = capture_timetable(env)
    broken_at_start = ScheduledBreakdowns(
        (1, agent.handle, agent.malfunction_handler.malfunction_down_counter)
        for agent in env.agents
        if agent.malfunction_handler.in_malfunction
    )
    effects, rng = effects_of(env.effects_generator), copy.deepcopy(env.np_random)
    sources, delays = breakdown_sources(effects), delay_sources(effects)
    if broken_at_start.breakdowns:
        sources.insert(0, broken_at_start)
    return dataclasses.replace(
        undisrupted,
        breakdowns=draw_breakdowns(sources, rng, len(env.agents), undisrupted.horizon),
        delays=draw_delays(delays, rng),
        notes=delay_notes(delays),
    )


def capture_timetable(env: flatland.RailEnv) -> Scenario:
    """The episode with no disruptions. It reads neither the env's effects nor its random state."""
    check_reproducible(env)
    if env.rail is None:
        raise ScenarioError("the RailEnv has no map yet; call its reset() first")
    if env._elapsed_steps or any(agent.state != TrainState.WAITING for agent in env.agents):
        raise ScenarioError(f"the RailEnv is under way, at tick {env._elapsed_steps}; it must be freshly reset")
    if env._max_episode_steps is None:
        raise ScenarioError("the RailEnv has no timetable; call its reset() first")
    check_size(len(env.agents), env._max_episode_steps)
    return Scenario(
        grid=env.rail.grid,
        trains=tuple(train_of(agent) for agent in env.agents),
        horizon=env._max_episode_steps,
        level_free=level_free_cells(env.resource_map.level_free_positions),
        score=score_of(env.rewards),
    )


def check_reproducible(env: flatland.RailEnv) -> None:
    """Refuse, by name, the settings under which the engine would not match Flatland."""
    if not isinstance(env, flatland.RailEnv):
        raise TypeError(f"expected a Flatland RailEnv or a Scenario, not {type(env).__name__}")
    if changes(env, flatland.RailEnv, "step"):
        raise ScenarioError(f"this {type(env).__name__} changes RailEnv's step, which is not supported")
    if env.acceleration_delta < 1:
        raise ScenarioError(f"acceleration_delta={env.acceleration_delta} is not supported, only Flatland's default 1")
    if env.braking_delta > -1:
        raise ScenarioError(f"braking_delta={env.braking_delta} is not supported, only Flatland's default -1")
    if not env.remove_agents_at_target:
        raise ScenarioError("remove_agents_at_target=False is not supported")


def level_free_cells(positions: Iterable[tuple[int, int]] | None) -> tuple[tuple[int, int], ...]:
    return tuple(sorted((int(row), int(column)) for row, column in positions or ()))


def train_of(agent: flatland.EnvAgent) -> Train:
    counter = agent.speed_counter
    if counter.speed != counter.max_speed or counter.distance:
        raise ScenarioError(
            f"train {agent.handle} has an initial speed of {counter.speed}, below its maximum of "
            f"{counter.max_speed}, or has moved already; that is not supported"
        )
    # Flatland too ignores the stops that its timetable has no times for.
    departures, arrivals = agent.waypoints_earliest_departure or [], agent.waypoints_latest_arrival or []
    timed_stops = zip(agent.waypoints[1:-1], departures[1:-1], arrivals[1:-1], strict=False)
    return Train(
        start=_place(*agent.initial_configuration),
        targets=tuple(sorted(_place(*target) for target in agent.targets)),
        earliest_departure=_time(agent.earliest_departure, 0),
        latest_arrival=_time(agent.latest_arrival, MAX_TIME),
        speed=Fraction(counter.max_speed),
        stops=tuple(
            Stop(_platforms(waypoints), _time(departure, 0), _time(arrival, MAX_TIME))
            for waypoints, departure, arrival in timed_stops
        ),
    )


def _platforms(waypoints: list[flatland.Waypoint]) -> tuple[Place, ...]:
    if any(waypoint.direction is None for waypoint in waypoints):
        raise ScenarioError(
            f"the stop at {waypoints[0].position} has no heading, so Flatland never counts it as served"
        )
    return tuple(sorted({_place(waypoint.position, waypoint.direction) for waypoint in waypoints}))


def _place(position: tuple[int, int], heading: int) -> Place:
    return int(position[0]), int(position[1]), int(heading)


def _time(tick: Any, missing: int) -> int:
    if tick is not None and tick < MAX_TIME and tick != int(tick):
        raise ScenarioError(f"the timetable has the time {tick}, which is no whole tick")
    return missing if tick is None else int(min(tick, MAX_TIME))
