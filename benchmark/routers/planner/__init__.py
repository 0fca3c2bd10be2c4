"""The `planner` router: prioritised planning with safe intervals, improved by large-neighbourhood search.

From the bottom up: `plan` holds the data, `bookings` the order of trains at each switch and line, and
`windows` the signalling rules. `costs` weighs a plan, and `running` and `search` route one train. `turns`,
`postponing` and `repair` follow a delay, `improve` optimises, `restarts` gets out of jams, and `dispatch` answers
the engine's decisions.
"""

import functools
from typing import Any

from switchfl.compiled_router import CompiledRouter

from ...errors import UserError
from .dispatch import dispatch
from .plan import empty_plan

MAX_SETTING = 10**8


def planner(
    iterations: int = 3000,
    repair_iterations: int = 4,
    planned_ahead: int = 300,
    renewal_pause: int = 4,
    tolerated_delay: int = 100,
) -> CompiledRouter:
    """`iterations` improve an episode's first plan, and `repair_iterations` more each train that a delay affects.

    A timetable with stops gets a rolling plan, which covers the trains that are due within `planned_ahead` ticks
    and is renewed every `renewal_pause` ticks. It holds back a train that others would delay by over `tolerated_delay`.
    """
    settings: dict[str, Any] = {
        "iterations": iterations,
        "repair_iterations": repair_iterations,
        "planned_ahead": planned_ahead,
        "renewal_pause": renewal_pause,
        "tolerated_delay": tolerated_delay,
    }
    for name, value in settings.items():
        if type(value) is not int or not 0 <= value <= MAX_SETTING:
            raise UserError(f"the planner's {name} must be a whole number from 0 to {MAX_SETTING:,}, not {value!r}")
    return CompiledRouter(dispatch, memory=functools.partial(empty_plan, **settings))
