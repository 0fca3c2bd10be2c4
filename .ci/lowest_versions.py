"""Prints constraints.txt, with each dependency at the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
lowest = {name_of(each): each.partition(",")[0].replace(">=", "==") for each in dependencies}
replaced = {*lowest, "pydantic-core"}  # pydantic pins its own core
kept = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if name_of(line) not in replaced]
print(*kept, *lowest.values(), sep="\n")
