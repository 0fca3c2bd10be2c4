"""Reads YAML so that a value means what it means on the command line, and a name stays as it was typed."""

import re
from collections.abc import Container
from pathlib import Path
from typing import Any, ClassVar

import yaml

from ..errors import UserError, one_line
from .files import read_limited

MAX_YAML_BYTES = 2**20
_TAG = "tag:yaml.org,2002:"
_WHOLE = r"(?:0|[1-9](?:_?[0-9])*)"
_FRACTION = rf"(?:{_WHOLE}\.[0-9_]*|\.[0-9][0-9_]*)"
_NUMBERS = {
    "int": rf"[-+]?{_WHOLE}",
    "float": rf"[-+]?(?:{_FRACTION}|(?:{_FRACTION}|{_WHOLE})e[-+]?[0-9]+|\.?inf)|\.?nan",
}


def read_yaml(path: Path, texts: Container[str] = ()) -> dict[str, Any]:
    """A YAML mapping. Its keys, and the values of those in `texts`, are text; one of those left empty is left out.

    PyYAML itself handles byte-order marks, UTF-16 and Windows line ends.
    """
    try:
        loader = _Loader(read_limited(path, MAX_YAML_BYTES))
        if not isinstance(root := loader.get_single_node(), yaml.MappingNode):
            raise UserError(f"{path}: it must hold `key: value` lines")
        root.value = [
            (key, _as_text(value) if key.value in texts else value)
            for key, value in root.value
            if not (key.value in texts and value.tag == f"{_TAG}null")
        ]
        return dict(loader.construct_mapping(root, deep=True))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path}: it is no valid YAML in UTF-8: {one_line(error)}") from None


def _as_text(node: yaml.Node) -> yaml.Node:
    if isinstance(node, yaml.SequenceNode):
        return yaml.SequenceNode(node.tag, list(map(_as_text, node.value)), node.start_mark, node.end_mark)
    if node.tag in (f"{_TAG}{kind}" for kind in ("int", "float", "bool", "null")):
        return yaml.ScalarNode(f"{_TAG}str", node.value, node.start_mark, node.end_mark)
    return node


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 010 as 8, 1:30 as 90 and 1e-3 as text, and keeps only the last of two equal keys."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]  # the stubs omit ClassVar
        first: [(tag, pattern) for tag, pattern in resolvers if tag.removeprefix(_TAG) in ("bool", "null", "merge")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ValueError(f"line {key.start_mark.line + 1} has a key that is no plain text")
            if key.value in seen:
                raise ValueError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
            seen.add(key.value)
        node.value = [(_as_text(key), value) for key, value in node.value]
        return node


for _kind, _pattern in _NUMBERS.items():
    _Loader.add_implicit_resolver(f"{_TAG}{_kind}", re.compile(rf"(?:{_pattern})\Z", re.I), list("+-.0123456789iInN"))
