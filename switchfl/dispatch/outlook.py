"""What stands in the way on the usual route from an exit, the room before it, and the traffic along it."""

import numpy as np

from ..compiled import inlined, lowest_bit
from ..engine.signalling import is_departure
from ..engine.state import World
from ..lookahead.intents import Intents, expected_count, repair_time, words_in_use
from ..lookahead.scales import nearness, squash
from .features import Outlook
from .waits import Waits, chose_to_wait, waits_for_deciding_train
from .ways import LONGEST_JAM, jam_on

_MOST_SHARED_MOVES = 60


@inlined
def note_obstacle(world: World, intents: Intents, waits: Waits, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    """The first train on the route that comes the other way, or stands."""
    paces = intents.lanes.paces
    for number in range(int(is_departure(world, world.trains[world.train])), count):
        leg = legs[number]
        handle = oncoming = intents.first_holder[leg.reverse]
        if handle < 0 or handle == world.train:
            handle, oncoming = intents.first_holder[leg.line], -1
            if handle < 0 or handle == world.train or not waits.trains[handle].stood:
                continue
        if number == 0:
            moves = legs[1].begins - leg.begins - intents.expectations[handle].moves_in
            out[Outlook.CLOSED_FOR] = squash(
                (oncoming >= 0) * moves * paces[handle] + repair_time(world, intents, handle), 20
            )
        wait, near = waits.trains[handle], nearness(leg.begins / 2)
        out[Outlook.OBSTACLE] = near if oncoming >= 0 else -near
        out[Outlook.OBSTACLE_STOOD], out[Outlook.OBSTACLE_PACE] = squash(wait.stood, 20), squash(paces[handle] - 1, 2)
        out[Outlook.OBSTACLE_HOLDS_UP], out[Outlook.OBSTACLE_YIELDS] = (
            squash(wait.behind, 4),
            chose_to_wait(world, handle),
        )
        out[Outlook.CIRCLE], out[Outlook.CIRCLE_HAS_CHOICE] = waits_for_deciding_train(world, waits, handle)
        return


@inlined
def note_room(world: World, intents: Intents, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    """The cells to stand on, out of everyone's way, before the first oncoming train: less one for each train ahead."""
    room = ahead = 0
    for number in range(count):
        leg = legs[number]
        if number and intents.first_holder[leg.reverse] >= 0:
            out[Outlook.ROOM], out[Outlook.ROOM_NEARNESS] = squash(room - ahead, 3), nearness(leg.begins)
            out[Outlook.FOLLOWS] = squash(ahead, 2)
            return
        if expected_count(world, intents, leg.reverse) == 0:
            room += legs[number + 1].begins - leg.begins - 1
        ahead += world.reservations[leg.line].holders
    out[Outlook.ROOM] = 1


@inlined
def note_flow(world: World, intents: Intents, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    """How many trains are expected along the route each way."""
    along = against = 0
    for number in range(count):
        length = legs[number + 1].begins - legs[number].begins
        along += length * expected_count(world, intents, legs[number].line)
        against += length * expected_count(world, intents, legs[number].reverse)
    length = legs[count].begins - legs[0].begins
    out[Outlook.WITH_FLOW], out[Outlook.AGAINST_FLOW] = squash(along / length, 4), squash(against / length, 1)


@inlined
def note_speeds(world: World, intents: Intents, leg: np.record, out: np.ndarray) -> None:
    """The ticks that trains of different speeds would cost each other, once they share the way from `leg` on."""
    lanes, line = intents.lanes, leg.line
    own_pace, own_moves, slows, slowed = lanes.paces[world.train], leg.begins, 0.0, 0.0
    own_left = lanes.moves[line, lanes.destination[world.trains[world.train].route_table]]
    for word in range(words_in_use(world)):
        trains = intents.expected[line, word]
        while trains:
            handle = word * 64 + lowest_bit(trains)
            trains &= trains - 1
            other, pace = intents.expectations[handle], lanes.paces[handle]
            its_left = lanes.moves[line, other.destination]
            gap = (other.moves_left - its_left) * pace - own_moves * own_pace
            lost = min(own_left, its_left, _MOST_SHARED_MOVES) * (own_pace - pace)
            slows += max(lost - gap, 0) * (gap > 0)
            slowed = max(slowed, (gap - lost) * (gap <= 0))
    out[Outlook.SLOWS_LATER], out[Outlook.SLOWED_LATER] = squash(slows, 80), squash(slowed, 50)


@inlined
def note_jam(world: World, intents: Intents, waits: Waits, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    for number in range(count):
        leg = legs[number]
        stood = max(jam_on(world, intents, waits, leg.line), jam_on(world, intents, waits, leg.reverse))
        if stood:
            out[Outlook.JAM_NEARNESS], out[Outlook.JAM_STOOD] = nearness(leg.begins), stood / LONGEST_JAM
            return
