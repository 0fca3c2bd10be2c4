"""One tick: the trains claim cells, the winners move, and those at a signal are listed.

The processor cannot guess which trains were told to stop. So no loop here tests that: it writes each train into a list,
and moves on in the list only for those that belong there.
"""

from ..compiled import inlined, kernel
from .disruptions import strike_delays
from .halts import count_forced_halts
from .ledger import end_transition, keeps_transitions, sleepers_delay
from .motion import claim, resolve_conflicts
from .signalling import deciding_entry, drive, lapse_grant, release_line, use_grant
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
    _move_trains(episode, _check_motion(episode))
    arrivals = _list_requests(episode)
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
def _check_motion(episode: Episode) -> int:
    """Returns how many trains it listed: those that wanted to change cell."""
    world, movers, contesting = episode.world, 0, 0
    trains, nodes, tick, may_be_slow = world.trains, world.track.nodes, world.tick, episode.setup.has_slow_trains != 0
    for index in range(world.awake_count):
        handle = episode.listed[movers] = world.awake[index]
        movers += wish(trains[handle], nodes, tick, may_be_slow)
    for index in range(movers):
        handle = episode.contesting[contesting] = episode.listed[index]
        contesting += claim(world.resources[trains[handle].wanted_resource], handle)
    resolve_conflicts(trains, world.resources, episode.contesting, contesting)
    return movers


@inlined
def _move_trains(episode: Episode, movers: int) -> None:
    world = episode.world
    for index in range(movers):
        handle = episode.listed[index]
        if move(world, handle):
            use_grant(world, world.trains[handle])


@inlined
def _list_requests(episode: Episode) -> int:
    """Also puts trains to sleep. Returns how many trains it listed: those that arrived."""
    world = episode.world
    awake = requests = arrivals = 0
    for index in range(world.awake_count):
        handle = world.awake[index]
        train = world.trains[handle]
        if train.granted:
            lapse_grant(world, train)
        if arrive(world, train):
            release_line(world, train)
            episode.listed[arrivals] = handle
            arrivals += 1
        if train.near_platform:
            note_platforms(episode, train)
        if train.node < 0 and (train.state == TrainState.DONE or train.state == TrainState.WAITING):
            fall_asleep(episode, train)
            continue
        request, entry = episode.requests[requests], deciding_entry(world, train)
        requests += drive(world, train, entry)
        request.train, request.entry, world.awake[awake] = handle, entry, handle
        awake += 1
    world.awake_count, episode.request_count, episode.cursor = awake, requests, 0
    return arrivals
