"""What a switch sees."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from gymnasium import spaces

from .compiled import Bundle, Direct, Hook, inlined, is_shipped, kernel, table
from .engine.signalling import broken_on_line, holders, oncoming_train
from .engine.state import UNREACHABLE, Timetable, Track, World
from .engine.timing import delay, moves_by_exit
from .scenario import MAX_SIDE
from .simulation import OBSERVATION_TYPE

if TYPE_CHECKING:
    from .switch_env import ASyncSwitchEnv

VERY_LATE_TICKS = 10
MOST_PORTS = 4


class Observer(ABC):
    """Subclass this for your own observation in `ASyncSwitchEnv`.

    `env.world` is the engine's present state, and `env.rail_env` the same as a stock `RailEnv`.
    While an observer runs, `env.scenario` holds only the breakdowns that have begun.
    """

    @abstractmethod
    def observation_space(self, env: ASyncSwitchEnv, switch: str) -> spaces.Space[Any]: ...

    @abstractmethod
    def observe(self, env: ASyncSwitchEnv, switch: str) -> tuple[Any, dict[str, Any]]:
        """The observation, and entries for the switch's info. The env adds the action mask itself."""


class CompiledObserver(Observer):
    """An observer that every interface can use: a jitted function that fills a float32 vector.

    The function is `function(world, out)`, or `function(world, out, memory)` if `memory` returns a
    bundle. It describes the pending decision, and need return nothing. An idle switch sees zeros.
    """

    size: int
    low: float = -np.inf
    high: float = np.inf
    function: Callable[..., int | None]

    def prepare(self, track: Track, timetable: Timetable, trains: np.ndarray) -> None:
        """Called before a scenario is played, perhaps many times, with what is known in advance."""

    def memory(self, world: World) -> Bundle | None:
        """Scratch space for one world. It can be sized by the lengths of that world's arrays."""
        return None

    def hook(self, world: World) -> Hook:
        """The function as the engine calls it. A shipped one is bounds-checked too if what it is given may differ."""
        kind = type(self)
        name, shipped = f"the observer {kind.__name__}", next(base for base in kind.__mro__ if is_shipped(base))
        if not hasattr(self, "function") or inspect.ismethod(self.function):
            raise TypeError(f"{name} needs `function = staticmethod(a jitted function)`")
        same_function = self.function is getattr(shipped, "function", None)
        full_size = getattr(shipped, "size", self.size)
        if same_function and self.size < full_size:
            raise IndexError(f"{name} has size {self.size}, but its function writes {full_size} values")
        trusted = same_function and all(getattr(kind, each) is getattr(shipped, each) for each in ("prepare", "memory"))
        types = (World._numba_type_, OBSERVATION_TYPE)
        return Hook(self.function, types, self.memory(world), name, returns_action=False, trusted=trusted)

    def space(self) -> spaces.Box:
        return spaces.Box(self.low, self.high, (self.size,), np.float32)

    def observation_space(self, env: ASyncSwitchEnv, switch: str) -> spaces.Space[Any]:
        return self.space()

    def observe(self, env: ASyncSwitchEnv, switch: str) -> tuple[Any, dict[str, Any]]:
        deciding = env.switch_index[switch] == env.world.switch
        return env.simulation.observation.copy() if deciding else np.zeros(self.size, np.float32), {}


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

    def observation_space(self, env: ASyncSwitchEnv, switch: str) -> spaces.Space[Any]:
        ports, corner = len(env.switch(switch).ports), [side - 1 for side in env.network.grid.shape]
        low = [0, 0] + [0] * ports + [-1] * 3 * ports
        return spaces.Box(np.array(low), np.array(corner + [1] * ports + corner * ports + [2] * ports), dtype=np.int64)

    def observe(self, env: ASyncSwitchEnv, switch: str) -> tuple[Any, dict[str, Any]]:
        number = env.switch_index[switch]
        observation = np.empty(2 + 4 * len(env.switches[number].ports), np.int64)
        return observation, {"reduced_obs": _standard_view.call(env.world, number, observation)}


@kernel
def observe_distances(world: World, out: np.ndarray) -> int:
    for exit in range(2 * (world.entry >= 0)):
        out[exit] = moves_by_exit(world, world.trains[world.train], world.entry, exit)
    return 0


class BlindObserver(CompiledObserver):
    """No observation, for routers that need only the mask."""

    size = 0


class DistanceObserver(CompiledObserver):
    """The moves to the train's target by each exit, or 2^30 where there is no way."""

    size, low, high = 2, 0, UNREACHABLE
    function = staticmethod(observe_distances)
