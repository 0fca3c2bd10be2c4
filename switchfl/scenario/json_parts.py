"""Reads the values of a scenario's JSON, with errors that name the key."""

import json
from collections.abc import Iterator
from typing import Any

from .parts import ScenarioError


class JsonPart:
    """A value and where it stands, such as `trains[2].start`."""

    def __init__(self, value: Any, path: str = "") -> None:
        self.value, self.path = value, path

    def __getitem__(self, key: str) -> "JsonPart":
        if not isinstance(self.value, dict):
            raise self.misfit("an object")
        path = f"{self.path}.{key}" if self.path else key
        if key not in self.value:
            raise ScenarioError(f"the field '{path}' is missing")
        return JsonPart(self.value[key], path)

    def __len__(self) -> int:
        if not isinstance(self.value, list):
            raise self.misfit("a list")
        return len(self.value)

    def __iter__(self) -> Iterator["JsonPart"]:
        return (JsonPart(self.value[index], f"{self.path}[{index}]") for index in range(len(self)))

    def integer(self) -> int:
        if type(self.value) is not int:
            raise self.misfit("a whole number with no decimal point")
        return self.value

    def number(self) -> float:
        if type(self.value) not in (int, float):
            raise self.misfit("a number")
        return self.value

    def integers(self, count: int | None = None) -> list[int]:
        if len(self) != count and count is not None:
            raise self.misfit(f"a list of {count} whole numbers")
        return self.value if set(map(type, self.value)) <= {int} else [part.integer() for part in self]

    def misfit(self, expected: str) -> ScenarioError:
        return ScenarioError(f"{self.path} must be {expected}, not {json.dumps(self.value):.60}")
