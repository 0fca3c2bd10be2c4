"""What a local router's `memory` is told of a world."""

from typing import Any, NoReturn

import numpy as np

from ..compiled import Bundle
from ..engine.state import Rng, World

_COUNTS = frozenset({"train_count", "resource_count", "height", "width", "horizon"})
_RULE = "a local router's memory gets only the world's sizes and its dice"


class ArraySize:
    """Stands for an array of the world. It has a `len`, a `shape` and a `size`, and no content."""

    def __init__(self, name: str, array: np.ndarray) -> None:
        self._name, self.shape, self.size = name, array.shape, array.size

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> NoReturn:
        raise TypeError(f"{self._name} cannot be read: {_RULE}")

    def __repr__(self) -> str:
        return f"the size of {self._name} ({_RULE})"


class Sizes:
    """Stands for a `World`, or a part of it, under the same names. It keeps no reference to the world."""

    def __init__(self, part: Bundle, name: str = "world") -> None:
        self._name = name
        for field, value in part.__getstate__().items():
            if isinstance(value, np.ndarray):
                setattr(self, field, ArraySize(f"{name}.{field}", value))
            elif isinstance(value, Rng) or field in _COUNTS:
                setattr(self, field, value)
            elif isinstance(part, World) and isinstance(value, Bundle):
                setattr(self, field, Sizes(value, f"{name}.{field}"))

    def __getattr__(self, field: str) -> NoReturn:
        raise AttributeError(f"{field} cannot be read: {_RULE}")

    def __repr__(self) -> str:
        return f"the sizes of {self._name} ({_RULE})"
