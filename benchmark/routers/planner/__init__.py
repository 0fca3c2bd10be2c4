"""The `planner` router: prioritised planning with safe intervals, improved by large-neighbourhood search.

From the bottom up: `plan` holds the data, `bookings` the order of trains at each switch and line, and
`windows` the signalling rules. `running` and `search` route one train. `postponing` and `repair` follow
a delay, `improve` optimises, `restarts` gets out of jams, and `dispatch` answers the engine's decisions.
"""

import functools

from switchfl.compiled_router import CompiledRouter

from ...errors import UserError
from .dispatch import dispatch
from .plan import empty_plan

MAX_ITERATIONS = 10**8


def planner(iterations: int = 3000, repair_iterations: int = 4) -> CompiledRouter:
    """`iterations` improve an episode's first plan, and `repair_iterations` more each train that a delay affects."""
    for name, value in (("iterations", iterations), ("repair_iterations", repair_iterations)):
        if type(value) is not int or not 0 <= value <= MAX_ITERATIONS:
            raise UserError(f"the planner's {name} must be a whole number from 0 to {MAX_ITERATIONS:,}, not {value!r}")
    memory = functools.partial(empty_plan, iterations=iterations, repair_iterations=repair_iterations)
    return CompiledRouter(dispatch, memory=memory)
