"""The observation of the SwitchFL specification."""

from typing import Any

import numba
import numpy as np
from gymnasium import spaces

from ..compiled import Direct, inlined, kernel, table
from ..engine.signalling import broken_on_line, holders, oncoming_train
from ..engine.state import World
from ..engine.timing import delay
from ..scenario import MAX_SIDE
from .base import CompiledObserver, Env

VERY_LATE_TICKS = 10
MOST_PORTS = 4


@inlined
def port_is_free(world: World, switch: np.record, port: int, active: int) -> bool:
    """Whether the track behind a port is free of oncoming and broken trains, leaving out the `active` one."""
    node, opposing = switch.behind[port], switch.opposing[port]
    oncoming = holders(world, opposing, False) > (active >= 0 and world.trains[active].line == opposing)
    # A diamond lies in the middle of its lines, where only the trains ahead count.
    if not switch.junction and oncoming and node != world.track.lines[world.track.nodes[node].line].first:
        oncoming = oncoming_train(world, node, False, active) >= 0
    return not (oncoming | broken_on_line(world, node))


@inlined
def describe_switch(world: World, number: int, slots: int, out: np.ndarray) -> None:
    """Write a switch's standard observation with room for `slots` ports. Spare slots hold -1."""
    if number < 0:
        return
    switch = world.track.switches[number]
    active = world.train if number == world.switch else -1
    out[0], out[1] = switch.row, switch.column
    for index in range(2 + slots, 2 + 4 * slots):
        out[index] = -1
    for port in range(slots):
        out[2 + port] = port_is_free(world, switch, port, active) - 2 * (port >= switch.ports)
    if active >= 0:
        train, port = world.trains[active], world.track.nodes[world.entry].port
        row, column = train.target_row, train.target_column
        if train.stop >= 0:
            row, column = world.timetable.stops[train.stop].row, world.timetable.stops[train.stop].column
        out[2 + slots + 2 * port], out[3 + slots + 2 * port] = row, column
        lateness = delay(world, train)
        out[2 + 3 * slots + port] = (lateness > 0) + (lateness > VERY_LATE_TICKS)


@kernel
def _observe_standard(world: World, out: np.ndarray) -> int:
    describe_switch(world, world.switch, MOST_PORTS, out)
    return 0


@kernel
def describe_and_reduce(world: World, number: int, out: np.ndarray) -> tuple[int, ...]:
    """Write a switch's standard observation, and return its `reduced_obs`."""
    ports = world.track.switches[number].ports
    describe_switch(world, number, ports, out)
    port = world.track.nodes[world.entry].port if number == world.switch else -1
    flags, slot = 0, max(port, 0)
    for each in range(ports):
        flags += out[2 + each] << each
    return out[0], out[1], port, flags, out[2 + ports + 2 * slot], out[3 + ports + 2 * slot], out[2 + 3 * ports + slot]


_standard_view = Direct(describe_and_reduce, World, numba.int64, table(np.int64))


class StandardObserver(CompiledObserver):
    """The switch's cell, a free flag for each port, and the train's target and delay level at its port.

    In `ASyncSwitchEnv` it is an integer vector sized by the switch's ports, and the info holds
    `reduced_obs`: (row, column, in-port, the flags as bits, target row, target column, delay level).
    Elsewhere it is laid out for four ports.
    """

    size, low, high = 2 + 4 * MOST_PORTS, -1, MAX_SIDE
    function = staticmethod(_observe_standard)

    def observation_space(self, env: Env, switch: str) -> spaces.Space[Any]:
        ports, corner = len(env.switch(switch).ports), [side - 1 for side in env.network.grid.shape]
        low = [0, 0] + [0] * ports + [-1] * 3 * ports
        return spaces.Box(np.array(low), np.array(corner + [1] * ports + corner * ports + [2] * ports), dtype=np.int64)

    def observe(self, env: Env, switch: str) -> tuple[Any, dict[str, Any]]:
        number = env.switch_index[switch]
        observation = np.empty(2 + 4 * len(env.switches[number].ports), np.int64)
        return observation, {"reduced_obs": _standard_view.call(env.world, number, observation)}
