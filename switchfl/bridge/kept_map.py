"""One map with endless timetables, drawn by Flatland's own generators."""

import copy
from typing import Any

import cloudpickle
import numpy as np

from ..engine.network import RailNetwork, map_network
from ..engine.state import UNREACHABLE
from ..scenario import Scenario, ScenarioError, check_size, checked_grid
from . import flatland_compat as flatland
from .breakdowns import RandomBreakdowns, breakdown_sources, draw_breakdowns, effects_of
from .capture import check_reproducible, level_free_cells, train_of
from .delays import delay_notes, delay_sources, draw_delays
from .scores import score_of
from .timetables import draw_timetable

Cell = tuple[int, int]


class KeptMap:
    """The map and generators of a `RailEnv`, which is left untouched.

    `scenario(seed)` is what a fresh env on this map would play after `reset(random_seed=seed)`.
    """

    def __init__(self, env: flatland.RailEnv) -> None:
        check_reproducible(env)
        check_size(env.number_of_agents)
        effects = effects_of(env.effects_generator)
        self._delays, self._score = delay_sources(effects), score_of(env.rewards)
        self._breakdowns = [
            source._replace(draws=None, draws_used=0) if isinstance(source, RandomBreakdowns) else source
            for source in breakdown_sources(effects)
        ]
        self._trains = env.number_of_agents
        self._line_generator, self._timetable_generator = env.line_generator, env.timetable_generator
        grid, level_free, self._hints = _map_of(env)
        flatland.forget_maps()
        self.network = map_network(checked_grid(grid), level_free_cells(level_free))
        self._rail = _QuickRail(self.network)

    def scenario(self, seed: int) -> Scenario:
        rng = flatland.random_state(seed)
        line = self._line_generator(self._rail, self._trains, self._hints, 0, rng)
        agents = flatland.EnvAgent.from_line(line)
        for agent in agents:
            agent.targets = {target for target in agent.targets if self._rail.is_valid_configuration(target)}
        timetable = self._timetable(agents, rng)
        flatland.EnvAgent.apply_timetable(agents, timetable)
        check_size(len(agents), timetable.max_episode_steps)
        return Scenario(
            grid=self.network.grid,
            trains=tuple(train_of(agent) for agent in agents),
            horizon=timetable.max_episode_steps,
            level_free=self.network.level_free,
            breakdowns=draw_breakdowns(self._breakdowns, rng, len(agents), timetable.max_episode_steps),
            delays=draw_delays(self._delays, rng),
            score=self._score,
            notes=delay_notes(self._delays),
        )

    def _timetable(self, agents: list[flatland.EnvAgent], rng: np.random.RandomState) -> flatland.Timetable:
        rail = self._rail
        if self._timetable_generator is not flatland.timetable_generator or any(len(a.waypoints) != 2 for a in agents):
            distances = flatland.DistanceMap(agents, rail.height, rail.width)
            distances.reset(agents, rail)
            return self._timetable_generator(agents, distances, self._hints, rng)
        speeds = [agent.speed_counter.speed for agent in agents]
        journeys = [(*agent.initial_configuration, agent.waypoints[-1][0].position) for agent in agents]
        moves = [rail.moves(start, heading, end) for start, heading, end in journeys]
        return draw_timetable(rail.grid, speeds, moves, self._hints, rng)

    def __getstate__(self) -> bytes:
        # Flatland's generators are often closures.
        return cloudpickle.dumps({**vars(self), "_rail": None})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))
        self._rail = _QuickRail(self.network)

    def __deepcopy__(self, memo: dict[int, Any]) -> "KeptMap":
        return self


class _QuickRail(flatland.RailGridTransitionMap):
    """Answers the generators' path questions from our distance tables."""

    def __init__(self, network: RailNetwork) -> None:
        super().__init__(network.track.width, network.track.height, grid=network.grid.copy())
        self._network = network
        self._nodes: dict[Cell, list[int]] = {}

    def moves(self, start: Cell, heading: int, end: Cell) -> int:
        """The moves on a shortest path, or `UNREACHABLE`."""
        tables = self._network.distance_tables()
        row = tables.to_targets(tuple(sorted(set(self._nodes_of(end)) - {-1})))
        return int(tables.rows[row, self._nodes_of(start)[heading]])

    def check_path_exists(self, start: Cell, direction: int, end: Cell) -> bool:
        return self.moves(start, direction, end) < UNREACHABLE

    def _nodes_of(self, cell: Cell) -> list[int]:
        if cell not in self._nodes:
            places = [(cell[0], cell[1], heading) for heading in range(4)]
            nodes = self._network.nodes_at(places)
            self._nodes[cell] = [nodes[place] for place in places]
        return self._nodes[cell]


def _map_of(env: flatland.RailEnv) -> tuple[np.ndarray, Any, dict[str, Any] | None]:
    """The env's grid, level-free cells and hints for the generators, which a `RailEnv` does not keep."""
    if env.rail is not None and isinstance(env.rail_generator, flatland.SparseRailGen):
        return env.rail.grid, env.resource_map.level_free_positions, _hints_from_stations(env)
    generate = getattr(env.rail_generator, "generate", env.rail_generator)
    rail, extras = generate(env.width, env.height, env.number_of_agents, 0, copy.deepcopy(env.np_random))
    extras = extras or {}
    if env.rail is None:
        return rail.grid, extras.get("level_free_positions"), extras.get("agents_hints")
    if not np.array_equal(rail.grid, env.rail.grid):
        raise ScenarioError(
            "this RailEnv's generator cannot give its present map again; "
            "pass the env before its first reset(), or pass Scenario.from_rail_env(env)"
        )
    return rail.grid, env.resource_map.level_free_positions, extras.get("agents_hints")


def _hints_from_stations(env: flatland.RailEnv) -> dict[str, Any]:
    cities = [[point.node for point in station.stopping_points] for station in env.stations_links.stations.values()]
    return {
        "city_positions": [platforms[0] for platforms in cities],
        "train_stations": [[(cell, track) for track, cell in enumerate(platforms)] for platforms in cities],
        "city_orientations": [int(not env.rail.is_valid_configuration((platforms[0], 0))) for platforms in cities],
    }
