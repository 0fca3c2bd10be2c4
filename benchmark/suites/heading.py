"""What every kind of suite states about itself."""

from typing import Literal

from pydantic import Field, field_validator

import switchfl
from switchfl.scenario import DEFAULT_SCORE

from ..documents import Document, Name
from .frozen import Departures
from .scores import ScoreField


class Heading(Document):
    """`rules` and `score` belong to the suite's version, so that its results outlive newer ones."""

    format_version: Literal[1] = 1
    name: Name
    version: int = Field(1, ge=1)
    description: str = ""
    departures: Departures = "automatic"
    rules: int = Field(1, ge=1)
    score: ScoreField = DEFAULT_SCORE

    @field_validator("rules")
    @classmethod
    def _check_known(cls, rules: int) -> int:
        if rules > switchfl.RULES_VERSION:
            raise ValueError(f"this SwitchFL knows the rules up to version {switchfl.RULES_VERSION}")
        return rules
