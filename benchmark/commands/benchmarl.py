"""`switchfl benchmarl`: any BenchMARL algorithm and model on a task."""

from ..cli import UserError
from ..hydra_app import launch


def main(arguments: list[str]) -> int:
    try:
        from ..benchmarl.app import register_algorithms, run_experiment
    except ModuleNotFoundError as error:
        raise UserError(str(error)) from None
    register_algorithms()
    launch("benchmarl", run_experiment, arguments)
    return 0
