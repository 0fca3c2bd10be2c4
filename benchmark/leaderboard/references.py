"""Figures that stand beside the entries but are none: published results, partial runs and ceilings."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ..documents import Document, Name, validated
from ..documents.yaml_files import read_yaml
from ..results.schema import Text
from .entry import Link


class ReferenceFigures(Document):
    """Means over episodes. None stands for a figure that is not known."""

    delivered: float | None = Field(None, ge=0, le=1)
    score: float | None = Field(None, le=1)
    cpu_seconds: float | None = Field(None, ge=0)


class SuiteReference(ReferenceFigures):
    suite: Name
    version: int
    tasks: dict[Name, ReferenceFigures] = Field(default_factory=dict)


class Reference(Document):
    """`standing` says how far the figures compare with the entries', and `command` how to make them again."""

    format_version: Literal[1] = 1
    name: Name
    standing: Text
    link: Link | None = None
    command: Text | None = None
    suites: list[SuiteReference]


def read_references(root: Path) -> list[Reference]:
    paths = sorted((root / "references").glob("*.yaml"))
    return [validated(Reference, read_yaml(path, texts=("name", "standing")), path) for path in paths]
