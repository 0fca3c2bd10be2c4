"""Reads and changes JSON data."""

import json
from collections.abc import Callable
from typing import Any

from ..errors import UserError, one_line
from .models import AnyDocument, validated


def parse_json(model: type[AnyDocument], text: bytes, source: object) -> AnyDocument:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source}: it is damaged or no JSON: {one_line(error)}") from None
    return validated(model, fields, source)


def with_texts(data: Any, change: Callable[[str], Any]) -> Any:
    """A copy of JSON data, with `change` applied to every text among its values."""
    if isinstance(data, dict):
        return {key: with_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [with_texts(value, change) for value in data]
    return change(data) if isinstance(data, str) else data
