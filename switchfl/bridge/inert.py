"""Reads pickles and msgpack as inert data: numbers, text, lists, dictionaries and `Instance` records.

Python's unpickler is unsafe even with an allow-list. A few bytes can make it allocate gigabytes for
its memo, or hash a nested tuple for years. So we follow the pickle's instructions ourselves: nothing
is imported or called, and only text is ever hashed.
"""

import io
import pickletools
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

# Importing Flatland replaces `msgpack.unpackb` by a version that unpickles. This one is left alone.
from msgpack.fallback import unpackb

from ..scenario import ScenarioError

MAX_PICKLE_INSTRUCTIONS = 4_000_000
MAX_MSGPACK_VALUES = 5_000_000
_MAX_MSGPACK_LIST = 100_000

_NAMES_BY_MODULE = {
    "builtins": "set frozenset",
    "fractions": "Fraction",
    "numpy": "dtype ndarray",
    "numpy.core.multiarray": "scalar _reconstruct",
    "numpy._core.multiarray": "scalar _reconstruct",
    "flatland.core.grid.grid4": "Grid4TransitionsEnum",
    "flatland.envs.agent_utils": "Agent RailAgentStatus",
    "flatland.envs.malfunction_generators": "MalfunctionProcessData MalfunctionParameters",
    "flatland.envs.rail_env": "RailEnvActions",
    "flatland.envs.rail_env_action": "RailEnvActions",
    "flatland.envs.rail_trainrun_data_structures": "Waypoint",
    "flatland.envs.stations_links": "Fibre Gate Link Pin Station StationsLinks StoppingPoint",
    "flatland.envs.step_utils.action_saver": "ActionSaver",
    "flatland.envs.step_utils.malfunction_handler": "MalfunctionHandler",
    "flatland.envs.step_utils.speed_counter": "SpeedCounter",
    "flatland.envs.step_utils.state_machine": "TrainStateMachine",
    "flatland.envs.step_utils.states": "StateTransitionSignals TrainState",
    "flatland.utils.ordered_set": "OrderedSet",
}
ALLOWED_CLASSES = frozenset(f"{module}.{name}" for module, names in _NAMES_BY_MODULE.items() for name in names.split())

_WRAPPERS = {"Grid4TransitionsEnum", "RailAgentStatus", "RailEnvActions", "TrainState", "set", "frozenset"}
_LITERALS = {
    *("BININT", "BININT2", "LONG1", "BINFLOAT", "NONE"),
    *("SHORT_BINUNICODE", "BINUNICODE", "SHORT_BINBYTES", "BINBYTES"),
}
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_ONE_BYTE_NUMBERS = re.compile(rb"(?:K.)++", re.DOTALL)


@dataclass(eq=False, repr=False, slots=True)
class Instance:
    """What a pickle says about an object: its class, its constructor's arguments and its state."""

    name: str
    arguments: Any = ()
    state: Any = None


def read_pickle(data: bytes) -> Any:
    """Tuples and sets come back as lists, enums as numbers, and dictionaries with their text keys only."""
    stream, stack, marks, memo = io.BytesIO(data), list[Any](), list[int](), dict[int, Any]()

    def take(start: int) -> list[Any]:
        if start < 0:
            raise IndexError("an instruction lacks its operands")
        taken = stack[start:]
        del stack[start:]
        return taken

    for count, (instruction, argument, position) in enumerate(pickletools.genops(stream)):
        if count > MAX_PICKLE_INSTRUCTIONS:
            raise ScenarioError(f"it has more than the limit of {MAX_PICKLE_INSTRUCTIONS:,} pickle instructions")
        match instruction.name:
            case "MEMOIZE":
                memo[len(memo)] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])  # type: ignore[index]  # these instructions carry a number
            case "BININT1":
                # A grid is mostly runs of these, which are taken in one go.
                run = _ONE_BYTE_NUMBERS.match(data, position or 0)
                assert run
                stack += run[0][1::2]
                stream.seek(run.end())
            case name if name in _LITERALS:
                stack.append(argument)
            case "NEWTRUE" | "NEWFALSE":
                stack.append(instruction.name == "NEWTRUE")
            case "MARK":
                marks.append(len(stack))
            case name if name in _TUPLE_SIZES:
                stack.append(take(len(stack) - _TUPLE_SIZES[name]))
            case "EMPTY_LIST" | "EMPTY_SET":
                stack.append([])
            case "EMPTY_DICT":
                stack.append({})
            case "TUPLE" | "FROZENSET":
                stack.append(take(marks.pop()))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                added = take(len(stack) - 1 if instruction.name == "APPEND" else marks.pop())
                stack[-1].extend(added)
            case "SETITEM" | "SETITEMS":
                added = take(len(stack) - 2 if instruction.name == "SETITEM" else marks.pop())
                if not isinstance(stack[-1], Instance):
                    stack[-1].update(pair for pair in zip(added[::2], added[1::2], strict=True) if type(pair[0]) is str)
            case "REDUCE" | "NEWOBJ":
                stack.append(_construct(*take(len(stack) - 2)))
            case "BUILD":
                state = stack.pop()
                _expect(stack[-1], Instance, "an object").state = state
            case "BINPUT" | "LONG_BINPUT":
                memo[argument] = stack[-1]  # type: ignore[index]  # as above
            case "GLOBAL":
                stack.append(_allowed_class(*str(argument).split(" ", 1)))
            case "STACK_GLOBAL":
                stack.append(_allowed_class(*take(len(stack) - 2)))
            case "PROTO" | "FRAME" | "STOP":
                pass
            case name:
                raise ScenarioError(f"it is no scenario: Flatland's files never use the pickle instruction {name}")
    return stack.pop()


def _allowed_class(module: Any, name: Any) -> Instance:
    full_name = f"{text(module)}.{text(name)}"
    if module.startswith("flatland.envs.") and name == "RailEnv":
        raise ScenarioError(
            "it is a pickle of a whole RailEnv, which cannot be read without running its code; if you trust it, "
            "unpickle it yourself and save it with RailEnvPersister.save(env, path)"
        )
    if full_name not in ALLOWED_CLASSES:
        raise ScenarioError(f"it needs {full_name!r:.120}, which is not on the allow-list of classes")
    return Instance(name)


def _construct(cls: Any, arguments: Any) -> Any:
    name, arguments = _expect(cls, Instance, "a class").name, _expect(arguments, list, "a list")
    if name in _WRAPPERS:
        return arguments[0]
    if name == "scalar":
        return _numbers(_type_code(arguments[0]), arguments[1])[0]
    if name == "Fraction":
        # Before Python 3.10 a fraction was pickled as text.
        parts = [int(part) for part in text(arguments[0])[:60].split("/")] if len(arguments) == 1 else arguments[:2]
        return Fraction(*map(whole, parts))
    return Instance(name, arguments)


def _type_code(dtype: Any) -> str:
    return text(_expect(dtype, Instance, "a numpy type").state[1])[:1] + text(dtype.arguments[0])[:3]


def _numbers(type_code: str, content: Any) -> np.ndarray:
    if not re.fullmatch(r"[<>|=](b1|[iu][1248]|f[248])", type_code):
        raise TypeError("a numpy value is no plain number")
    return np.frombuffer(_expect(content, bytes, "bytes"), type_code)


def read_msgpack(data: bytes) -> Any:
    """Dictionaries keep their text keys only. Text values come back as bytes."""
    count = 0

    def counted(values: Any) -> list[Any]:
        nonlocal count
        values = list(values)
        count += len(values) + 1
        if count > MAX_MSGPACK_VALUES:
            raise ScenarioError(f"it has more than the limit of {MAX_MSGPACK_VALUES:,} msgpack values")
        return values

    def dictionary(pairs: Any) -> Any:
        fields = {key.decode("latin-1"): value for key, value in counted(pairs) if isinstance(key, bytes)}
        if fields.get("nd") is False:  # how msgpack-numpy writes a scalar
            return _numbers(_expect(fields["type"], bytes, "text").decode("latin-1"), fields["data"])[0]
        return fields

    return unpackb(
        data,
        raw=True,
        strict_map_key=False,
        list_hook=counted,
        object_pairs_hook=dictionary,
        max_array_len=_MAX_MSGPACK_LIST,
        max_map_len=_MAX_MSGPACK_LIST,
    )


def _expect(value: Any, kind: Any, description: str) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{description} was expected, not {type(value).__name__}")
    return value


def text(value: Any) -> str:
    return _expect(value, str, "text")


def fields_of(value: Any) -> dict[str, Any]:
    """A dictionary, or the attributes of an object."""
    return _expect(value.state if isinstance(value, Instance) else value, dict, "a dictionary")


def items_of(value: Any) -> Any:
    """A list, the fields of a named tuple, or a numpy array."""
    if not isinstance(value, Instance):
        return _expect(value, list | np.ndarray, "a list")
    if value.name != "_reconstruct":
        return value.arguments
    _, shape, dtype, by_column, content = value.state
    shape = [whole(length) for length in items_of(_expect(shape, list, "a shape"))[:2]]
    return _numbers(_type_code(dtype), content).reshape(shape, order="F" if by_column is True else "C")


def number(value: Any) -> int | float | Fraction:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int) and value.bit_length() > 128:
        raise OverflowError("a number is too large")
    return _expect(value, int | float | Fraction, "a number")


def whole(value: Any) -> int:
    value = number(value)
    if value != int(value):
        raise TypeError(f"a whole number was expected, not {value}")
    return int(value)
