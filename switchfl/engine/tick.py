"""One tick, in two passes over the awake trains with the motion check between them."""

from ..compiled import inlined, kernel
from .disruptions import strike_delays
from .halts import count_forced_halts
from .ledger import end_transition, keeps_transitions, sleepers_delay
from .motion import claim, resolve_conflicts
from .signalling import deciding_entry, drive, release_line, settle_grant
from .sleep import apply_events, fall_asleep
from .state import Episode, TrainState
from .stops import note_platforms
from .timing import delay
from .trains import arrive, move, wish


@kernel
def step_trains(episode: Episode) -> None:
    """Advance the clock, move the trains by their `action`, and list the requests for the next tick."""
    world = episode.world
    world.tick += 1
    if world.tick > episode.quiet_until:
        _prepare_tick(episode)
    resolve_conflicts(world.trains, world.resources, episode.listed, _make_claims(episode))
    arrivals = _move_trains(episode)
    if keeps_transitions(episode):
        episode.team_delay = _team_delay(episode)
        for index in range(arrivals):
            end_transition(episode, episode.listed[index])


@inlined
def _team_delay(episode: Episode) -> int:
    world, total = episode.world, sleepers_delay(episode)
    for index in range(world.awake_count):
        total += delay(world, world.trains[world.awake[index]])
    return total


@inlined
def _prepare_tick(episode: Episode) -> None:
    """All that most ticks of most scenarios can do without, behind a single test."""
    setup = episode.setup
    if setup.charges_halts:
        count_forced_halts(episode.world)
    if setup.delays.odds:
        strike_delays(episode)
    apply_events(episode)
    if not (setup.charges_halts or setup.delays.odds):
        more = episode.next_event < len(setup.events)
        episode.quiet_until = setup.events[episode.next_event].tick - 1 if more else episode.world.timetable.horizon


@inlined
def _make_claims(episode: Episode) -> int:
    """Returns how many trains it listed: those that contest a resource."""
    world, contesting = episode.world, 0
    trains, nodes, tick = world.trains, world.track.nodes, world.tick
    for index in range(world.awake_count):
        handle = world.awake[index]
        train = trains[handle]
        if wish(train, nodes, tick):
            episode.listed[contesting] = handle
            contesting += claim(world.resources[train.wanted_resource], handle)
    return contesting


@inlined
def _move_trains(episode: Episode) -> int:
    """Returns how many trains it listed: those that arrived."""
    world = episode.world
    awake = requests = arrivals = 0
    for index in range(world.awake_count):
        handle = world.awake[index]
        train = world.trains[handle]
        settle_grant(world, train, move(world, handle))
        if arrive(world, train):
            release_line(world, train)
            episode.listed[arrivals] = handle
            arrivals += 1
        if train.near_platform:
            note_platforms(episode, train)
        if train.node < 0 and (train.state == TrainState.DONE or train.state == TrainState.WAITING):
            fall_asleep(episode, train)
            continue
        world.awake[awake] = handle
        awake += 1
        # Written for every train and kept for some, as a branch here is often mispredicted.
        request, entry = episode.requests[requests], deciding_entry(world, train)
        request.train, request.entry = handle, entry
        requests += drive(world, train, entry)
    world.awake_count, episode.request_count, episode.cursor = awake, requests, 0
    return arrivals
