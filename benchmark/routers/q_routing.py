"""Routes by tables of action values, one for each port of each switch.

A table has a row for each *situation*: how long the train has been held, and for each exit whether it
is open, what danger lies behind it and how far it leads off the usual route.
"""

import hashlib
from typing import Annotated

import numpy as np

from switchfl.compiled import Bundle, inlined, kernel, records, table
from switchfl.compiled_router import CompiledRouter
from switchfl.engine.network import RailNetwork
from switchfl.engine.state import ACTIONS, STOP
from switchfl.lookahead import PER_EXIT, SHARED, Exit, Shared
from switchfl.lookahead.located import PORT, SWITCH, LocatedLookaheadObserver
from switchfl.observer import MOST_PORTS
from switchfl.simulation.holding import Hold

from ..errors import UserError
from .checkpoint import Checkpoint, load_weights
from .interface import Briefing

DANGERS, COSTS, HOLDS = 4, 3, 2
EXIT_STATES = 1 + DANGERS * COSTS  # 0 is a closed exit
SITUATIONS = HOLDS * EXIT_STATES**2
# In the observer's squashed units: 5 moves, and 30 ticks.
_SMALL_COST, _LONG_HELD = 0.2, 0.6

ROW = records(
    values=(np.float32, ACTIONS),
    tries=(np.int32, ACTIONS),  # the updates that moved only this action's value
    visits=np.int32,  # those that moved all three
)


class Tables(Bundle):
    """One map's tables in a row, `stride` rows apart. With a stride of 0, all switches share one."""

    rows: Annotated[np.ndarray, table(ROW)]
    stride: int


@inlined
def _exit_state(observation: np.ndarray, exit: int) -> int:
    at = SHARED + exit * PER_EXIT
    if not observation[at + Exit.OPEN]:
        return 0
    danger = int(observation[at + Exit.HEAD_ON] + observation[at + Exit.NO_ESCAPE])
    if observation[at + Exit.DEADLOCK_AHEAD]:
        danger = DANGERS - 1
    cost = 0 if observation[at + Exit.USUAL] else 1 + int(observation[at + Exit.EXTRA_COST] > _SMALL_COST)
    return 1 + danger * COSTS + cost


@inlined
def row_number(observation: np.ndarray, tables: Tables) -> int:
    situation = int(observation[Shared.HELD] > _LONG_HELD)
    for exit in range(2):
        situation = situation * EXIT_STATES + _exit_state(observation, exit)
    return int(observation[SWITCH] * MOST_PORTS + observation[PORT]) * tables.stride + situation


@inlined
def best_allowed(row: np.record, mask: np.ndarray) -> int:
    """The allowed action of the highest value, and the first of equal ones."""
    exit = int(not mask[0] or (mask[1] and row.values[1] > row.values[0]))
    return exit if mask[exit] and row.values[exit] >= row.values[STOP] else STOP


@kernel
def _decide(observation: np.ndarray, mask: np.ndarray, tables: Tables) -> int:
    return best_allowed(tables.rows[row_number(observation, tables)], mask)


def router_for(tables: Tables) -> CompiledRouter:
    return CompiledRouter(_decide, LocatedLookaheadObserver(), lambda world: tables)


def map_name(network: RailNetwork) -> str:
    described = repr((network.grid.shape, network.level_free)).encode() + network.grid.tobytes()
    return hashlib.sha256(described).hexdigest()[:16]


def shared_table(values: np.ndarray) -> Tables:
    rows = np.zeros(SITUATIONS, ROW)
    rows["values"] = values
    return Tables(rows=rows, stride=0)


def switch_tables(network: RailNetwork, shared: Tables) -> Tables:
    """A table for each port of each switch, all with the values of the shared one."""
    rows = np.zeros((len(network.switches) * MOST_PORTS, SITUATIONS), ROW)
    rows["values"] = shared.rows["values"]
    return Tables(rows=rows.ravel(), stride=SITUATIONS)


def stored_tables(checkpoint: Checkpoint, network: RailNetwork) -> Tables:
    """A checkpoint holds the shared table and, for each map that it knows, the rows that differ from it."""
    shared, name = shared_table(checkpoint.array("shared", (SITUATIONS, ACTIONS))), map_name(network)
    if f"{name}/rows" not in checkpoint.arrays:
        return shared
    tables, numbers = switch_tables(network, shared), checkpoint.array(f"{name}/rows", (None,), np.int32)
    if not np.all((numbers >= 0) & (numbers < len(tables.rows))):
        raise UserError(f"{checkpoint.source} has a table for a switch that is not on its map")
    tables.rows["values"][numbers] = checkpoint.array(f"{name}/values", (len(numbers), ACTIONS))
    return tables


class QRouting:
    """On a map that the checkpoint was not trained on, all switches use its shared table."""

    observer = LocatedLookaheadObserver()

    def __init__(self, checkpoint: str | None = None) -> None:
        self.checkpoint = load_weights("q_routing", self.observer, checkpoint)
        self.checkpoint.array("shared", (SITUATIONS, ACTIONS))  # refuses a wrong file before any episode
        self.hold = Hold(*self.checkpoint.training.hold)
        self._network: RailNetwork | None = None

    def begin(self, briefing: Briefing) -> CompiledRouter:
        if briefing.network is not self._network:
            self._network, self._router = briefing.network, router_for(stored_tables(self.checkpoint, briefing.network))
        return self._router
