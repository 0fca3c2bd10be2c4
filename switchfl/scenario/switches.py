"""The four switch types."""

from dataclasses import dataclass
from functools import cached_property

from .cells import DIAMOND, DOUBLE_SLIPS, SINGLE_SLIPS, THREE_WAY_SWITCHES, cell_links


@dataclass(frozen=True)
class Switch:
    """A cell where tracks meet or cross at grade. Sides are 0 to 3: north, east, south, west."""

    row: int
    column: int
    code: int

    @cached_property
    def name(self) -> str:
        return f"switch_{self.row}-{self.column}"

    @cached_property
    def routes(self) -> list[tuple[int, int]]:
        """The (in side, out side) of each rail action."""
        return cell_links(self.code)

    @cached_property
    def ports(self) -> list[int]:
        """The side of each port."""
        return sorted({in_side for in_side, _ in self.routes})

    @cached_property
    def stop_action(self) -> int:
        return len(self.routes)


class Switch1(Switch):
    """A simple or symmetric switch: three ports, four rail actions."""


class Switch2(Switch):
    """A diamond crossing: four ports, four rail actions."""


class Switch3(Switch):
    """A single slip: four ports, six rail actions."""


class Switch4(Switch):
    """A double slip: four ports, eight rail actions."""


SWITCH_TYPES: dict[int, type[Switch]] = {
    **dict.fromkeys(THREE_WAY_SWITCHES, Switch1),
    DIAMOND: Switch2,
    **dict.fromkeys(SINGLE_SLIPS, Switch3),
    **dict.fromkeys(DOUBLE_SLIPS, Switch4),
}
