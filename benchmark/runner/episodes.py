"""Plays episodes with a loaded router, in the calling process."""

import contextlib
import itertools
import time
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from switchfl import Scenario
from switchfl.compiled_router import CompiledRouter, play_episode
from switchfl.engine.network import network_of
from switchfl.engine.setup import setup_of
from switchfl.observer import CompiledObserver
from switchfl.recording.replay import BadLog, replay
from switchfl.simulation import Simulation

from ..errors import UserError, one_line
from ..own_code import place_in_own_code
from ..results.folder import action_log
from ..results.schema import EpisodeRecord
from ..routers.interface import Briefing, sees_graph, slots_for, takes_batches, track_and_observer
from ..routers.loading import LoadedRouter
from ..suites.frozen import EpisodeKey
from .batch import Batch
from .randomness import router_seed, seed_process, shared_rng_state, takes_rngs
from .under_way import UnderWay


class Played(NamedTuple):
    record: EpisodeRecord
    log: bytes


class _RouterFault(Exception):
    """The router broke a rule, and the message says which."""


def play(
    router: LoadedRouter,
    episodes: Sequence[tuple[EpisodeKey, Scenario]],
    departures: str,
    seed: int,
    under_way: UnderWay | None = None,
) -> list[Played]:
    """Play one episode, or several with a router that takes batches. A failure fails them all."""
    under_way = under_way or UnderWay()
    briefings = [Briefing(key.task, network_of(s), departures, router_seed(seed, key)) for key, s in episodes]
    if router.is_policy:
        return [_play_policy(router, *episodes[0], briefings[0], under_way)]
    simulations = [Simulation([scenario], departures, router.observer, keep_choices=True) for _, scenario in episodes]
    under_way.follow(lambda: sum(map(_ticks_played, simulations)), sum(scenario.horizon for _, scenario in episodes))
    seed_process(briefings[0].seed)
    watched = (
        {}
        if track_and_observer(router.observer)[0] == "local"
        else {each: _shared_checksum(each) for each in simulations}
    )
    try:
        player = router.for_episodes(briefings)
        if sees_graph(player) and not router.sees_graph:
            raise _RouterFault("begin() returned a router that sees the graph, which it does not declare")
        for simulation in simulations:
            simulation.set_hold(router.hold_of(player))
        seconds = drive(player, router.observer, simulations, briefings)
        for simulation, checksum in watched.items():
            _check_untouched(simulation, departures, checksum)
    except BaseException as error:  # also `sys.exit()` in a router
        cause = str(error) if isinstance(error, _RouterFault) else describe(error)
        return [
            Played(EpisodeRecord.failed(key, len(scenario.trains), cause), simulation.choices.tobytes())
            for (key, scenario), simulation in zip(episodes, simulations, strict=True)
        ]
    seconds_per_choice = seconds / max(sum(simulation.episode.choices for simulation in simulations), 1)
    return [
        Played(EpisodeRecord.of(key, each.outcome(), seconds_per_choice * each.episode.choices), each.choices.tobytes())
        for (key, _), each in zip(episodes, simulations, strict=True)
    ]


def _ticks_played(simulation: Simulation) -> int:
    """An episode that ended early counts in full."""
    return simulation.scenario.horizon if simulation.over and simulation.world.tick else simulation.world.tick


def _play_policy(
    router: LoadedRouter, key: EpisodeKey, scenario: Scenario, briefing: Briefing, under_way: UnderWay
) -> Played:
    from .stock_episode import StockEpisode  # importing Flatland takes most of a second

    episode = StockEpisode(scenario)
    under_way.follow(lambda: len(episode.train_actions), scenario.horizon)
    seed_process(briefing.seed)
    try:
        policy = router.for_episodes([briefing])
        builder, began = router.builder_of(policy), time.process_time()
        episode.play(policy, builder)
        seconds = time.process_time() - began
        record = EpisodeRecord.of(key, episode.outcome(), seconds)
    except BaseException as error:
        record = EpisodeRecord.failed(key, len(scenario.trains), describe(error))
    return Played(record, action_log(episode.train_actions))


def describe(error: BaseException) -> str:
    """One line, with the last place in the user's own code that the error passed."""
    if isinstance(error, UserError):
        return one_line(error)
    return f"the router raised {type(error).__name__}: {one_line(error)}{place_in_own_code(error)}"


def drive(
    player: Any, observer: CompiledObserver | None, simulations: list[Simulation], briefings: list[Briefing]
) -> float:
    """Play each simulation from start to end. Returns the CPU seconds of the router and the engine together."""
    first = simulations[0]
    if len(simulations) > 1 and not takes_batches(player):
        raise _RouterFault("begin() returned a router that takes no batches")  # so they are played one by one
    if isinstance(player, CompiledRouter):
        if type(player.observer) is not type(observer):
            raise _RouterFault("begin() returned a router with another observer than the one it declares")
        bound, began = player.bind(first), time.process_time()
        if not play_episode(first.episode, first.episode.setup, bound, briefings[0].seed):
            raise _masked(first, bound.last_action)
        return time.process_time() - began
    began = time.process_time()
    if hasattr(player, "all_slots"):
        _drive_slots(player, simulations, briefings)
        return time.process_time() - began
    for simulation, briefing in zip(simulations, briefings, strict=True):
        simulation.reset(seed=briefing.seed)
    if hasattr(player, "batch"):
        _drive_batch(player, simulations, briefings, observer is None)
    else:
        _drive_one(player, first, observer is None)
    return time.process_time() - began


def _drive_one(router: Callable[..., int], simulation: Simulation, sees_world: bool) -> None:
    episode, observation, mask = simulation.episode, simulation.observation, simulation.mask
    while not episode.over:
        _act(simulation, router(simulation.world if sees_world else observation.copy(), mask.copy()))


def _drive_batch(router: Any, simulations: list[Simulation], briefings: list[Briefing], sees_world: bool) -> None:
    batch, state, samples = Batch(simulations), shared_rng_state(router, briefings), takes_rngs(router)
    for call in itertools.count():
        (observations, masks), playing = batch.gather(), batch.worlds
        # Checked early, so that little is played in vain, and at the end.
        if len(simulations) > 1 and (call == 1 or not playing) and shared_rng_state(router, briefings) != state:
            raise _RouterFault("the rows of a batch drew from one generator")  # so they are played one by one
        if not playing:
            return
        views = [simulations[world].world for world in playing] if sees_world else observations
        extras = {"rngs": [briefings[world].rng for world in playing]} if samples else {}
        actions = np.asarray(router.batch(views, masks, **extras))
        if actions.shape != (len(playing),):
            raise _RouterFault(f"batch() returned the shape {actions.shape} for {len(playing)} decisions")
        for row in range(batch.answer(actions), len(playing)):  # `_act` says what is wrong with an action
            _act(simulations[playing[row]], actions.item(row))


def _drive_slots(router: Any, simulations: list[Simulation], briefings: list[Briefing]) -> None:
    """A finished world keeps its row, so that a recurrent policy can keep its state by row."""
    slots, state = slots_for(router, simulations), shared_rng_state(router, briefings)
    extras = {"rngs": [briefing.rng for briefing in briefings]} if takes_rngs(router) else {}
    for world, briefing in enumerate(briefings):
        slots.restart(world, seed=briefing.seed)
    while not slots.over.all():
        slots.step(router.all_slots(slots.view(), **extras))
    if len(simulations) > 1 and shared_rng_state(router, briefings) != state:
        raise _RouterFault("the rows of a batch drew from one generator")  # so they are played one by one


def _act(simulation: Simulation, action: Any) -> None:
    try:
        simulation.act(action)
    except (TypeError, OverflowError):
        raise _RouterFault(f"the router returned {action!r:.80}, but an action is the integer 0, 1 or 2") from None
    except ValueError as error:
        if error.args != simulation.refusal(action).args:
            raise  # from the router's own observer
        raise _masked(simulation, action) from None


def _masked(simulation: Simulation, action: int) -> _RouterFault:
    return _RouterFault(f"the router picked a masked action: {simulation.refusal(action)}")


def _shared_checksum(simulation: Simulation) -> list[int]:
    """Of the map and the timetable, which a replay would share with the episode."""
    setup = setup_of(simulation.scenario)
    track, timetable = setup.track, setup.timetable
    shared = (track.nodes, track.lines, track.switches, timetable.distances, timetable.stops, timetable.platforms)
    arrays = (*shared, timetable.is_platform, timetable.score)
    return [timetable.horizon, *(zlib.crc32(array.view(np.uint8).data) for array in arrays)]


def _check_untouched(simulation: Simulation, departures: str, checksum: list[int]) -> None:
    """A global router holds the engine's own arrays. If it wrote to them, its log plays another episode."""
    if _shared_checksum(simulation) != checksum:
        raise _RouterFault("the router wrote to the world's map or timetable")
    with contextlib.suppress(BadLog):
        if replay(simulation.scenario, departures, simulation.choices).outcome() == simulation.outcome():
            return
    raise _RouterFault("the router wrote to the world, so its decisions do not give the same episode again")
