"""From the inert content of a Flatland file to the scenario that `RailEnvPersister.load_new` would play."""

import dataclasses
import math
from typing import Any

import numpy as np

from ..engine.setup import setup_of
from ..scenario import MAX_BREAKDOWNS, MAX_RAIL_CELLS, Scenario, ScenarioError, check_map_size, checked_grid
from . import flatland_compat as flatland
from .breakdowns import BreakdownSource, RandomBreakdowns, ScheduledBreakdowns, draw_breakdowns
from .delays import DelaySource, RandomDelays, SeededDelays, delay_notes, draw_delays
from .inert import fields_of, items_of, number, text, whole
from .saved_trains import SavedTrains, cell_of
from .timetables import draw_timetable

MAX_EFFECTS = 16
_LEGACY_HORIZON = 100  # what Flatland gives a file that has none
_MERSENNE_WORDS = 624


def scenario_of(saved: Any, seed: int) -> Scenario:
    if not isinstance(saved, dict) or "grid" not in saved:
        raise ScenarioError("it is no scenario: it has no grid")
    grid = _grid(items_of(saved["grid"]))
    trains = SavedTrains(saved, grid)
    horizon = whole(fields_of(saved.get("flatlandTimetable", saved)).get("max_episode_steps") or 0)
    level_free = saved.get("level_free_positions", saved.get("overpasses")) or []
    if len(items_of(level_free)) > MAX_RAIL_CELLS:
        raise ScenarioError(f"it has more level-free cells than the limit of {MAX_RAIL_CELLS:,} rail cells")
    scenario = Scenario(grid, trains.trains, horizon or _LEGACY_HORIZON, tuple(map(cell_of, items_of(level_free))))

    notes, rng = [], flatland.random_state(seed)
    if trains.under_way:
        notes.append("the file was saved during an episode, which is played from its start")
    if not (trains.timed and horizon):
        scenario = _with_drawn_timetable(scenario, rng)
        notes.append(f"the file has no timetable, so one was drawn from seed {seed}")
    has_random_state = saved.get("np_random_state") is not None and not trains.under_way
    disruptions = _disruption_sources(saved, has_random_state)
    sources = [source for source in disruptions if isinstance(source, BreakdownSource)]
    delays = [source for source in disruptions if isinstance(source, DelaySource)]
    chance = sum(-math.expm1(-source.rate) for source in sources if isinstance(source, RandomBreakdowns))
    if not chance * len(scenario.trains) * scenario.horizon <= MAX_BREAKDOWNS:
        raise ScenarioError(f"its breakdown rate gives more than the limit of {MAX_BREAKDOWNS:,} breakdowns")
    if has_random_state:
        rng = _random_state(saved["np_random_state"])
    elif chance:
        notes.append(f"the file has no random state for its first tick, so breakdowns were drawn from seed {seed}")
    elif not (trains.under_way or delay_notes(delays)):
        notes.append("the file has no random state, and no random breakdowns that would need a seed")
    if trains.broken_for and not trains.under_way:
        sources.insert(0, ScheduledBreakdowns((1, *broken) for broken in trains.broken_for.items()))
    breakdowns = draw_breakdowns(sources, rng, len(scenario.trains), scenario.horizon)
    return dataclasses.replace(
        scenario, breakdowns=breakdowns, delays=draw_delays(delays, rng), notes=(*notes, *delay_notes(delays))
    )


def _grid(rows: Any) -> np.ndarray:
    if isinstance(rows, np.ndarray):
        return checked_grid(rows)
    width = len(items_of(rows[0])) if rows else 0
    check_map_size(len(rows), width)
    if not all(isinstance(row, list) and len(row) == width and set(map(type, row)) == {int} for row in rows):
        raise ScenarioError("the grid must be rows of whole numbers, all of one length")
    return checked_grid(np.array(rows, np.int64))


def _with_drawn_timetable(scenario: Scenario, rng: np.random.RandomState) -> Scenario:
    """The horizon is the longer of the drawn one and the scenario's."""
    if any(train.stops for train in scenario.trains):
        raise ScenarioError("its trains have timed stops, but it has no horizon (max_episode_steps)")
    setup = setup_of(scenario)
    moves = setup.timetable.distances[setup.trains["target_table"], setup.trains["start"]].tolist()
    drawn = draw_timetable(scenario.grid, [train.speed for train in scenario.trains], moves, None, rng)
    trains = tuple(
        train._replace(earliest_departure=int(departures[0]), latest_arrival=int(arrivals[-1]))
        for train, departures, arrivals in zip(
            scenario.trains, drawn.earliest_departures, drawn.latest_arrivals, strict=True
        )
    )
    return dataclasses.replace(scenario, trains=trains, horizon=max(drawn.max_episode_steps, scenario.horizon))


def _disruption_sources(saved: dict[str, Any], with_draws: bool) -> list[BreakdownSource | DelaySource]:
    if saved.get("effects_generator") is not None:
        return _effects(saved["effects_generator"], with_draws)
    if saved.get("malfunction") is None:
        return []
    rate, shortest, longest = items_of(saved["malfunction"])
    # Flatland ignores settings of other types. Some of its files hold the fields' names in place of values.
    if isinstance(rate, float) and isinstance(shortest, int) and isinstance(longest, int):
        return [_random_breakdowns(rate, shortest, longest, saved if with_draws else {})]
    return []


def _effects(root: Any, with_draws: bool) -> list[BreakdownSource | DelaySource]:
    """Flatland would import and build whatever class each `cls` names. We only compare the name."""
    sources: list[BreakdownSource | DelaySource] = []
    pending, scheduled = [root], 0
    for _ in range(MAX_EFFECTS):
        effect = fields_of(pending.pop())
        name, specs = text(effect["cls"]), fields_of(effect.get("specs", {}))
        options = fields_of(specs.get("kwargs", {}))
        if name == _full_name(flatland.MultiEffectsGeneratorWrapped):
            pending += reversed(items_of(specs.get("args", []))[:MAX_EFFECTS])
        elif name == _full_name(flatland.MalfunctionEffectsGenerator):
            settings = options.get("param_malfunction_gen") or [0, 0, 0]
            if isinstance(settings, dict):
                settings = [settings[field] for field in flatland.MalfunctionParameters._fields]
            rate, shortest, longest = items_of(settings)
            sources.append(_random_breakdowns(rate, shortest, longest, options if with_draws else {}))
        elif name == _full_name(ScheduledBreakdowns):
            rows = items_of(options["breakdowns"])
            scheduled += len(rows)
            if scheduled > MAX_BREAKDOWNS:
                raise ScenarioError(f"there are more than the limit of {MAX_BREAKDOWNS:,} breakdowns")
            sources.append(ScheduledBreakdowns((whole(a), whole(b), whole(c)) for a, b, c in map(items_of, rows)))
        elif name == _full_name(flatland.StopDelays):
            durations = whole(options.get("min_duration", 0)), whole(options.get("max_duration", 0))
            earliest = whole(options.get("earliest_malfunction") or 0)
            sources.append(RandomDelays(number(options.get("malfunction_rate", 0)), *durations, earliest))
        elif name == _full_name(SeededDelays):
            shortest, longest, seed = (whole(options[key]) for key in ("shortest", "longest", "seed"))
            sources.append(SeededDelays(float(number(options["rate"])), shortest, longest, seed))
        elif name not in (_full_name(flatland.EffectsGenerator), _full_name(flatland.RecordStepsEffectsGenerator)):
            raise ScenarioError(
                f"it needs the effects generator {name!r:.120}, which is not on the allow-list: "
                "only departure delays, and breakdowns that do not depend on the episode, can be drawn beforehand"
            )
        if not pending:
            return sources
    raise ScenarioError(f"it has more than the limit of {MAX_EFFECTS} effects generators")


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _random_breakdowns(rate: Any, shortest: Any, longest: Any, progress: dict[str, Any]) -> RandomBreakdowns:
    """A generator that has been used has made its million draws, and is saved with them or with their seed."""
    draws = None
    if progress.get("malfunction_cached_random_state") is not None:
        draws = _random_state(progress["malfunction_cached_random_state"]).rand(flatland.BREAKDOWN_DRAWS)
    elif progress.get("malfunction_cached_rand") is not None:
        draws = items_of(progress["malfunction_cached_rand"])
        if not isinstance(draws, np.ndarray) or draws.shape != (flatland.BREAKDOWN_DRAWS,):
            raise TypeError("the saved breakdown draws are not an array of a million numbers")
    used = whole(progress.get("malfunction_rand_idx") or 0) % flatland.BREAKDOWN_DRAWS
    return RandomBreakdowns(max(float(number(rate)), 0), whole(shortest), whole(longest), draws, used)


def _random_state(saved: Any) -> np.random.RandomState:
    _, words, position, *_ = items_of(saved)
    words, position = [whole(word) for word in items_of(words)[:_MERSENNE_WORDS]], whole(position)
    # numpy takes these on trust: it would read outside its state, or draw zeros for ever.
    if not (0 <= position <= _MERSENNE_WORDS and any(words[1:]) and all(0 <= word < 2**32 for word in words)):
        raise TypeError("the random state is not one of numpy's")
    rng = np.random.RandomState(0)
    rng.set_state(("MT19937", np.array(words, np.uint32), position, 0, 0.0))
    return rng
