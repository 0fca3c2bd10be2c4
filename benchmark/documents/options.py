"""The options that several commands share, each with its one name and grammar."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, PositiveInt

_Item = TypeVar("_Item")
_LIST_ITEM = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)")\s*(?=,|$)|([^,]+)""")


def split_list(text: str) -> list[str]:
    """The items of `a`, `a,b` or `[a,b]`. One that holds a comma stands in quotes."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    items = (single or double or bare.strip() for single, double, bare in _LIST_ITEM.findall(inner))
    return list(filter(None, items))


def _as_list(value: Any) -> Any:
    return split_list(str(value)) if isinstance(value, str | int | float) else value


CommaList = Annotated[list[_Item], BeforeValidator(_as_list)]
"""A list, which may also be given as the text that `split_list` takes."""
Tasks = Annotated[CommaList[str] | None, Field(examples=["A,B"], description="only these of the suite's tasks")]
Cores = Annotated[PositiveInt | None, Field(examples=["N"], description="how many cores to use; all by default")]
