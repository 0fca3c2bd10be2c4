"""`switchfl speed`: time every interface, with stock Flatland as the yardstick."""

import importlib

from pydantic import Field

from ...errors import no_such
from ..command_line import CommandLine, CommandOptions

SECTIONS = ("interfaces", "scenarios", "commands", "pictures", "holding", "learning", "scale")


class Options(CommandOptions):
    """usage: switchfl speed [SECTION ...] [seed=N]

    Time SwitchFL on this machine, which should be otherwise idle. The sections are interfaces (the
    default), scenarios, commands, pictures, holding and learning (both need the torch extra) and scale;
    `all` runs them all.
    """

    paths: list[str] = Field(default_factory=lambda: ["interfaces"])
    seed: int = Field(0, ge=0, le=10_000, description="picks the scenarios and the routing")


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    for name in set(options.paths) - {"all", *SECTIONS}:
        raise no_such("section", name, [*SECTIONS, "all"])
    print(f"{'Path':<30} {'Case':<23} {'Ratio':>8}  Figure")
    for section in SECTIONS if "all" in options.paths else options.paths:
        for row in importlib.import_module(f"...speed.{section}", __package__).measure(options.seed):
            ratio = "" if row.ratio is None else f"{row.ratio:,.{0 if row.ratio >= 100 else 2}f}x"
            print(f"{row.path:<30} {row.case:<23} {ratio:>8}  {row.figure}", flush=True)
    return 0
