"""The engine's data. Indices are -1 where there is nothing to point at.

A *node* is a rail cell entered with one heading. A *junction* is any switch but a diamond crossing.
A *line* is the run of nodes from a junction's exit up to and including the node that enters the next
junction, so every node is on exactly one line. A *resource* is what one train occupies: a cell, or
one level of a level-free crossing.
"""

from enum import IntEnum
from typing import Annotated, Any

import numpy as np

from ..compiled import Bundle, Hook, padded, records, table
from ..scenario import Score

STOP = 2
"""The router's third action. Actions 0 and 1 take the train's exits, in port order."""
ACTIONS = 3
UNREACHABLE = 2**30
OBSERVATION_TYPE, MASK_TYPE = table(np.float32), table(np.bool_)
_index = np.int32
_handle = np.int16  # holds MAX_TRAINS; small rows keep more of many worlds in the cache


class TrainState(IntEnum):
    """Flatland's train states, with its numbers."""

    WAITING = 0
    READY_TO_DEPART = 1
    MALFUNCTION_OFF_MAP = 2
    MOVING = 3
    STOPPED = 4
    MALFUNCTION = 5
    DONE = 6


class TrainAction(IntEnum):
    """Flatland's train actions, with its numbers."""

    DO_NOTHING = 0
    LEFT = 1
    FORWARD = 2
    RIGHT = 3
    STOP = 4


class MaskReason(IntEnum):
    """Why an exit is closed to the deciding train."""

    OPEN = 0
    NO_SUCH_EXIT = 1
    TRAIN_BROKEN = 2
    SWITCH_TAKEN = 3
    TARGET_UNREACHABLE = 4
    ONCOMING_TRAIN = 5
    BROKEN_TRAIN_AHEAD = 6
    START_TAKEN = 7


NODE = padded(
    records(
        ahead=(_index, 2),  # where each exit leads
        resource_ahead=(_index, 2),  # that node's resource
        opposing=(_index, 2),  # and the reverse of its line
        resource=_index,
        line=_index,
        switch=_index,
        next_switch=_index,  # the first node from here on, this one included, that is on a switch
        row=np.int16,
        column=np.int16,
        steer=(np.int8, 2),  # the TrainAction that takes each exit
        exit_taken=(np.int8, 5),  # by each TrainAction; -1 if Flatland calls the action invalid
        plain_ahead=(np.int8, 2),  # all bits set for an exit that does not lead onto a switch
        exits=np.int8,
        heading=np.int8,
        port=np.int8,  # on a switch: the port that the train comes in by
        first_action=np.int8,  # on a switch: the switch's own number for exit 0
        junction=np.bool_,
        dead_end=np.bool_,
    )
)

LINE = records(
    reverse=_index,  # the same track the other way; the line itself if it turns at a dead end
    onward=(_index, 3),  # the line behind each exit of the junction that ends it, and then -1
    first=_index,
    last=_index,
    length=_index,  # in nodes
    circular=np.bool_,
)

SWITCH = records(
    behind=(_index, 4),  # the first node behind each port
    opposing=(_index, 4),  # the reverse of that node's line
    row=np.int16,
    column=np.int16,
    ports=np.int8,
    junction=np.bool_,
)

TRAIN = padded(
    records(
        progress=_index,  # within the cell, out of `cell_length`
        speed=_index,  # progress per tick
        cell_length=_index,
        node=_index,  # -1 off the map
        resource=_index,
        next_node=_index,  # where its exit leads, or off the map its start
        next_resource=_index,
        next_signal=_index,  # on the map: `next_node` if that is on a switch
        wanted_resource=_index,
        broken_until=_index,  # the last tick of the latest breakdown or departure delay that has begun
        line=_index,  # the line it has reserved, from its position on
        granted_line=_index,  # the line it reserves if it enters on the next tick
        route_table=_index,  # the row of `distances` that it follows now
        target_table=_index,  # the row of `distances` that ignores its stops
        stop=_index,  # the next stop to serve
        dwell_until=_index,  # it stands at a platform until this tick
        start=_index,
        earliest_departure=_index,
        latest_arrival=_index,
        arrival=_index,
        last_moved=_index,  # the tick on which it entered its cell
        held_until=_index,  # before this tick, the engine repeats the router's STOP
        first_platform=_index,
        end_platform=_index,
        forced_halts=_index,  # before the last tick; counted only under a score that charges for them
        first_target=_index,  # its target nodes lie from this one
        last_target=_index,  # to this one, which spares most moves a look at `distances`
        target_row=np.int16,
        target_column=np.int16,
        state=np.int8,
        action=np.int8,
        exit=np.int8,  # the exit it takes from its present cell
        steer=np.int8,  # the TrainAction that takes that exit
        granted_exit=np.int8,
        granted=np.bool_,  # it is let into `next_node` on the next tick
        on_target=np.bool_,
        near_platform=np.bool_,  # it may have a visit to begin, go on with or end
        must_stop=np.bool_,  # at a platform, and Flatland has not yet seen it STOPPED there
        must_run=np.bool_,  # if it halted on the last tick, it was forced to
        stuck=np.bool_,  # found by deadlock detection to be unable ever to move on
        asleep=np.bool_,  # no tick can change it until its next event
        at_signal=np.bool_,  # asleep, and owed a decision on every tick
    )
)

TRAIN_STOP = records(
    earliest_departure=_index,
    latest_arrival=_index,
    route_table=_index,  # the row of `distances` that leads to it; -1 if it cannot be served
    following=_index,  # the next stop that can be served
    earliest_finish=_index,  # the earliest arrival at the target that this and later stops allow
    row=np.int16,
    column=np.int16,
)

PLATFORM = records(
    best_visit=np.float64,  # the smallest penalty among finished visits
    node=_index,
    stop=_index,
    entered=_index,  # the tick on which the present visit began
    stopped=np.bool_,
)

SCORE = records(**dict.fromkeys(Score._fields, np.float64))

RESOURCE = padded(
    records(
        occupant=_handle,
        entering=_handle,  # the train that signalling lets in on the next tick
        claimant=_handle,  # the motion check's winner
    )
)

RESERVATION = records(
    holders=_handle,
    stuck_holders=_handle,
    broken_until=_index,
)

EVENT = records(tick=_index, train=_index, duration=_index)
"""A breakdown, or with duration 0 a train's earliest departure."""

REQUEST = records(train=_index, entry=_index)
"""A train that needs a decision at the switch node `entry`, or with -1 one that may depart without."""

OPEN_TRANSITION = records(
    delay=np.int64,
    team_delay=np.int64,
    switch=_index,  # -1 if the train has no transition open
    tick=_index,
    arrived=_index,
    action=np.int8,
    open_exits=np.int8,  # a bit for each
)

TRANSITION = records(
    delay_before=np.int64,
    delay_after=np.int64,
    team_delay_gain=np.int64,  # by how much the delay of all trains fell
    train=_index,
    switch=_index,
    next_switch=_index,
    tick=_index,
    tau=_index,
    team_arrivals=_index,
    ticks_on_map=_index,
    ticks_in_cell=_index,  # how long the train has been where it is now; 0 off the map
    action=np.int8,
    open_exits=np.int8,
    stopped_while_free=np.bool_,
    terminal=np.bool_,
    truncated=np.bool_,
    stranded=np.bool_,  # truncated while on the map
    deadlocked=np.bool_,
)

OUTCOME = records(
    score=np.float64,
    delay=np.int64,
    decisions=np.int64,
    choices=np.int64,
    unforced_stops=np.int64,
    ticks=np.int64,
    trains=np.int64,
    delivered=np.int64,
    on_time=np.int64,
    deadlocked=np.int64,
    never_departed=np.int64,
    unreachable=np.int64,
)


class Constant(Bundle):
    """Never changed once built, so copies of an env share it."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "Constant":
        return self


NOTHING_PREPARED = Constant()


class Track(Constant):
    """The map. Its last node and last line are placeholders that lead nowhere."""

    nodes: Annotated[np.ndarray, table(NODE)]
    lines: Annotated[np.ndarray, table(LINE)]
    switches: Annotated[np.ndarray, table(SWITCH)]
    resource_count: int
    height: int
    width: int


class Timetable(Constant):
    """What is known in advance. `distances[table, node]` counts the moves left to a target."""

    distances: Annotated[np.ndarray, table(_index, 2)]
    stops: Annotated[np.ndarray, table(TRAIN_STOP)]
    platforms: Annotated[np.ndarray, table(PLATFORM)]  # by train and stop, none visited yet
    is_platform: Annotated[np.ndarray, table(np.bool_)]  # by node, for any train; empty if there are no stops
    score: Annotated[np.ndarray, table(SCORE)]  # one row, as in `score[0].collision_factor`
    horizon: int


class DelayDraws(Constant):
    """A scenario's departure delays."""

    odds: int  # out of 2^32; 0 if there are none
    shortest: int
    longest: int
    seed: int


class Setup(Constant):
    """A scenario as arrays. It holds the future disruptions, so routers and observers never get it."""

    track: Track
    timetable: Timetable
    prepared: Bundle  # by the observer; the engine only hands it on to the world
    trains: Annotated[np.ndarray, table(TRAIN)]
    events: Annotated[np.ndarray, table(EVENT)]
    delays: DelayDraws
    last_departure: int
    charges_halts: int
    has_slow_trains: int


class Rng(Bundle):
    """A stream of random numbers, seeded anew for each episode."""

    state: int


class World(Bundle):
    """The present state and the timetable: all that an observer or a global router may see.

    Only the first `train_count` rows of `trains` count, as one world may serve several scenarios.
    """

    track: Track
    timetable: Timetable
    prepared: Bundle  # what the world's observer prepared for this scenario
    trains: Annotated[np.ndarray, table(TRAIN)]
    resources: Annotated[np.ndarray, table(RESOURCE)]
    reservations: Annotated[np.ndarray, table(RESERVATION)]  # one for each line
    awake: Annotated[np.ndarray, table(_index)]  # in handle order: the trains that a tick must look at
    closures: Annotated[np.ndarray, table(np.int8)]  # a MaskReason for each exit of the pending decision
    dice: Rng
    train_count: int
    awake_count: int
    sleeps: int  # how often a train has fallen asleep
    tick: int
    arrived: int
    broken_until: int  # the last tick of any breakdown or departure delay that has begun
    signalled_departures: int
    episode: int  # counts resets, so that a memory can tell when to start afresh
    train: int  # the pending decision: its train,
    switch: int  # its switch,
    entry: int  # and the node by which the train enters that switch


class Episode(Bundle):
    """A world with its future, its books and its observer."""

    world: World
    setup: Setup
    requests: Annotated[np.ndarray, table(REQUEST)]  # for the next tick, in handle order
    mask: Annotated[np.ndarray, table(np.bool_)]
    observation: Annotated[np.ndarray, table(np.float32)]
    open_transitions: Annotated[np.ndarray, table(OPEN_TRANSITION)]  # by train; empty if none are kept
    closed_transitions: Annotated[np.ndarray, table(TRANSITION)]
    choice_log: Annotated[np.ndarray, table(np.int8)]  # empty if not kept
    observer: Hook
    every_decision: int  # also stop for decisions that allow only STOP
    departure_hold: int  # these two are a `Hold`
    on_map_hold: int
    over: int
    request_count: int
    cursor: int  # how many of the requests have been dealt with
    closed_count: int
    decisions: int
    choices: int
    unforced_stops: int
    team_delay: int  # kept with the transitions, as are the next two
    sleepers_delay: int  # that of the sleeping trains is this, plus the tick for each deadlocked one
    deadlocked_sleepers: int
    sleepers_at_signals: int
    next_event: int
    quiet_until: int  # up to this tick no event is due, no delay can strike, and no halt is counted
    listed: Annotated[np.ndarray, table(_index)]  # scratch: the handles that one stage of a tick picks out
    contesting: Annotated[np.ndarray, table(_index)]  # scratch: the trains whose claim met another
    platforms: Annotated[np.ndarray, table(PLATFORM)]
    action_log: Annotated[np.ndarray, table(np.int8, 2)]  # ticks x trains; empty if not kept
