"""Checks of arguments that several interfaces take."""

import math
from typing import Any


def finite(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{name} must be a finite number, not {value!r:.80}")
    return number
