"""Checks the options and documents that users and submitters write, with one line for anything wrong."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from ..errors import UserError, no_such, one_line
from .files import user_path

MAX_NAME = 200

Name = Annotated[str, pydantic.StringConstraints(min_length=1, max_length=MAX_NAME, pattern=r"^[^\x00-\x1f\x7f]*$")]
"""One short line of any text."""
Hash = Annotated[str, pydantic.StringConstraints(pattern=r"^[0-9a-f]{64}$")]


UserPath = Annotated[Path, pydantic.AfterValidator(user_path)]


class Document(pydantic.BaseModel):
    """Immutable data that refuses unknown fields, and names the known ones when it does."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _name_the_choices(cls, fields: Any) -> Any:
        known = cls.__pydantic_fields__
        if isinstance(fields, dict) and (unknown := fields.keys() - known.keys()):
            raise no_such("option or field", min(map(str, unknown)), known, ValueError)
        return fields

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


AnyDocument = TypeVar("AnyDocument", bound=Document)


def validated(model: type[AnyDocument], fields: Any, source: object) -> AnyDocument:
    """`fields` as a `model`. An error names `source` and the first field at fault."""
    try:
        return model.model_validate(fields)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise UserError(f"{source}: " + one_line(f"{where}: {cause}" if where else cause)) from None
