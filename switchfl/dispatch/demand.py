"""What the timetable still asks of the railway."""

from typing import Annotated

import numpy as np

from ..compiled import Bundle, inlined, table, zeros
from ..engine.state import TrainState, World
from ..engine.timing import moves_left
from ..lookahead.intents import Intents

_REFRESH_TICKS = 16  # it changes slowly, and counting looks at every train


class Demand(Bundle):
    """Of the trains that have not departed, and could still arrive."""

    running: Annotated[np.ndarray, table(np.float32)]  # by train: the ticks that its shortest way takes, or 0
    count: int
    ticks: int  # their running times together
    period: int


def empty_demand(world: World) -> Demand:
    return Demand(running=zeros(len(world.trains), np.float32))


@inlined
def update_demand(world: World, intents: Intents, demand: Demand, is_new_episode: bool) -> None:
    if demand.period == world.tick // _REFRESH_TICKS and not is_new_episode:
        return
    demand.period, demand.count, demand.ticks = world.tick // _REFRESH_TICKS, 0, 0
    for handle in range(world.train_count):
        train, running = world.trains[handle], 0.0
        if train.node < 0 and train.state != TrainState.DONE:
            running = moves_left(world, train, train.start) * intents.lanes.paces[handle]
            running *= world.tick + running < world.timetable.horizon
        demand.running[handle] = running
        demand.count += running > 0
        demand.ticks += int(running)


@inlined
def quicker_to_come(world: World, demand: Demand, running: float) -> int:
    count = 0
    for handle in range(world.train_count):
        count += (demand.running[handle] > 0) & (demand.running[handle] < running)
    return count
