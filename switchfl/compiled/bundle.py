"""Named arrays and counters that compiled code reaches through one pointer.

A named tuple of arrays is copied and reference-counted at every numba call, which costs more than
a tick of the engine. A `Bundle` keeps the addresses of its fields in a small header instead. Python
owns the memory, and sees the same values.
"""

import hashlib
import operator
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)

from .arena import zeros
from .machine import CACHE_LINE, emit_prefetch
from .numba_internals import (
    Conversion,
    array_value,
    cgutils,
    populate_array,
    templates,
)

_WORD = ir.IntType(64)


def records(**fields: Any) -> np.dtype:
    """A record type whose fields read as attributes, with or without the compiler."""
    spec = [(name, *kind) if isinstance(kind, tuple) else (name, kind) for name, kind in fields.items()]
    return np.dtype((np.record, np.dtype(spec, align=True)))


def padded(record: np.dtype) -> np.dtype:
    """The same fields in a power of two bytes, so that a row is found by a shift and fills whole cache lines."""
    names = record.names or ()
    formats, size = [record[name] for name in names], 1 << (record.itemsize - 1).bit_length()
    return np.dtype((np.record, np.dtype({"names": names, "formats": formats, "itemsize": size, "aligned": True})))


def table(dtype: Any, ndim: int = 1) -> types.Array:
    """The compiled type of a C-contiguous array, as in `Annotated[np.ndarray, table(np.int32)]`."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, "C")


class _Field(NamedTuple):
    slot: int
    kind: types.Type


class BundleType(types.Type):
    def __init__(self, name: str, fields: dict[str, _Field]) -> None:
        self.fields = fields
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:8]}")


class _AnyBundleType(BundleType):
    """Of a field annotated as plain `Bundle`. A kernel reads it by assigning it to a field of its true class."""

    def can_convert_to(self, typing_context: Any, other: types.Type) -> Conversion | None:
        return Conversion.unsafe if isinstance(other, BundleType) else None


_ANY_BUNDLE = _AnyBundleType("Bundle", {})


class _ListType(types.Type):
    def __init__(self, item: BundleType) -> None:
        self.item = item
        super().__init__(f"BundleList_{item.name}")


class Bundle:
    """Base class: annotate fields as `int`, as another `Bundle`, or as an annotated array.

    Every array and bundle must be given when it is made. An `int` starts at 0 otherwise.
    Kernels read every field, and may assign the `int` and `Bundle` ones. Python does not see a
    `Bundle` that a kernel assigned, and must keep it alive.
    """

    _numba_type_: ClassVar[BundleType]
    _slots: ClassVar[int]
    _required: ClassVar[frozenset[str]]

    def __init_subclass__(cls) -> None:
        fields, cls._slots = {}, 0
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if name.startswith("_"):
                continue
            if hint is int:
                kind = types.int64
                setattr(cls, name, _counter(cls._slots))
            else:
                kind = get_args(hint)[1] if get_origin(hint) is Annotated else getattr(hint, "_numba_type_", None)
                kind = _ANY_BUNDLE if hint is Bundle else kind
                if not isinstance(kind, types.Array | BundleType):
                    raise TypeError(
                        f"{cls.__name__}.{name} must be annotated as int, as a Bundle, "
                        f"or like Annotated[np.ndarray, table(np.float64)], not as {hint!r}"
                    )
            fields[name] = _Field(cls._slots, kind)
            cls._slots += 1 + getattr(kind, "ndim", 0)
        cls._numba_type_ = BundleType(cls.__name__, fields)
        cls._required = frozenset(name for name, field in fields.items() if field.kind != types.int64)

    def __init__(self, **values: Any) -> None:
        self.__setstate__(values)

    def __setattr__(self, name: str, value: Any) -> None:
        fields = self._numba_type_.fields
        slot, kind = fields.get(name, (0, None))
        if isinstance(kind, types.Array):
            if not (
                isinstance(value, np.ndarray) and value.flags.c_contiguous and table(value.dtype, value.ndim) == kind
            ):
                raise self._misfit(name, f"a C-contiguous {kind}", value)
            for offset, word in enumerate((value.ctypes.data, *value.shape)):
                self._header[slot + offset] = word
        elif isinstance(kind, BundleType):
            if not (isinstance(value, Bundle) and kind in (value._numba_type_, _ANY_BUNDLE)):
                raise self._misfit(name, f"a {kind.name.rpartition('_')[0]}", value)
            self._header[slot] = value._address
        elif kind is not None:
            if not hasattr(value, "__index__"):
                raise self._misfit(name, "an int", value)
        elif not name.startswith("_"):
            raise TypeError(f"{type(self).__name__} has no field {name!r}; its fields are {', '.join(fields)}")
        super().__setattr__(name, value)

    def _misfit(self, name: str, expected: str, value: Any) -> TypeError:
        given = numba.typeof(value) if isinstance(value, np.ndarray) else f"{value!r:.200}"
        return TypeError(f"{type(self).__name__}.{name} must be {expected}, not {given}")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._numba_type_.fields}

    def __setstate__(self, values: dict[str, Any]) -> None:
        header = zeros(self._slots, np.int64)
        self._header, self._address = header.data, header.ctypes.data
        for name, value in values.items():
            setattr(self, name, value)
        if missing := self._required - values.keys():
            raise TypeError(f"{type(self).__name__} needs a value for {', '.join(sorted(missing))}")


def _counter(slot: int) -> property:
    def read(bundle: Bundle) -> int:
        return bundle._header[slot]

    def write(bundle: Bundle, value: int) -> None:
        bundle._header[slot] = value

    return property(read, write)


_Item = TypeVar("_Item", bound=Bundle)


class BundleList(Generic[_Item]):
    """A fixed, non-empty list of bundles of one class, which kernels can index and measure."""

    def __init__(self, items: Iterable[_Item]) -> None:
        self._items = list(items)
        self._header = np.array([len(self._items), *(item._address for item in self._items)], np.int64)
        self._address = self._header.ctypes.data
        self._numba_type_ = self.type_of(type(self._items[0]))

    @staticmethod
    def type_of(item: type[Bundle]) -> types.Type:
        return _ListType(item._numba_type_)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> _Item:
        return self._items[index]

    def __iter__(self) -> Iterator[_Item]:
        return iter(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return BundleList, (self._items,)


@register_model(BundleType)
@register_model(_AnyBundleType)
@register_model(_ListType)
class _HeaderModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@lower_cast(_AnyBundleType, BundleType)
def _as_its_class(context: Any, builder: Any, source: types.Type, target: types.Type, header: Any) -> Any:
    return header


@unbox(BundleType)
@unbox(_ListType)
def _unbox_header(kind: types.Type, obj: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(obj, "_address")
    header = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(header)


@templates.infer_getattr
class _BundleFields(templates.AttributeTemplate):
    key = BundleType

    def generic_resolve(self, bundle: BundleType, name: str) -> types.Type | None:
        return bundle.fields[name].kind if name in bundle.fields else None


@lower_getattr_generic(BundleType)
def _read_field(context: Any, builder: Any, bundle: BundleType, header: Any, name: str) -> Any:
    slot, kind = bundle.fields[name]
    if not isinstance(kind, types.Array):
        word = builder.load(cgutils.gep_inbounds(builder, header, slot))
        return builder.inttoptr(word, _WORD.as_pointer()) if isinstance(kind, BundleType) else word
    address, *shape = words = [
        builder.load(cgutils.gep_inbounds(builder, header, slot + offset)) for offset in range(1 + kind.ndim)
    ]
    for word in words:  # Kernels never swap an array, so LLVM may keep these in registers.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    array = context.make_array(kind)(context, builder)
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for extent in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], extent))
    populate_array(array, builder.inttoptr(address, array.data.type), shape, strides, strides[-1], None)
    return array_value(array)


@lower_setattr_generic(BundleType)
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    slot, kind = signature.args[0].fields[name]
    if isinstance(kind, types.Array):
        raise numba.TypingError(f"a kernel can fill the array '{name}', but not replace it")
    value = context.cast(builder, args[1], signature.args[1], kind)
    word = builder.ptrtoint(value, _WORD) if isinstance(kind, BundleType) else value
    builder.store(word, cgutils.gep_inbounds(builder, args[0], slot))


def prefetch_fields(bundle: Bundle) -> None:
    """Start loading a bundle's counters, and the addresses of its arrays, into the cache."""


@type_callable(prefetch_fields)
def _type_prefetch_fields(context: Any) -> Any:
    return lambda bundle: types.none if isinstance(bundle, BundleType) else None


@lower_builtin(prefetch_fields, BundleType)
def _lower_prefetch_fields(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = 8 * sum(1 + getattr(field.kind, "ndim", 0) for field in signature.args[0].fields.values())
    for offset in (*range(0, size - 8, CACHE_LINE), size - 8):
        emit_prefetch(builder, cgutils.pointer_add(builder, args[0], offset, cgutils.voidptr_t))
    return context.get_dummy_value()


@templates.infer_global(operator.getitem)
class _ListItem(templates.AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        items, index = args
        if isinstance(items, _ListType) and isinstance(index, types.Integer):
            return items.item(items, types.int64)
        return None


@lower_builtin(operator.getitem, _ListType, types.int64)
def _read_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = builder.load(builder.gep(args[0], [builder.add(args[1], _WORD(1))]))
    return builder.inttoptr(address, _WORD.as_pointer())


@templates.infer_global(len)
class _ListLength(templates.AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        return types.int64(*args) if isinstance(args[0], _ListType) else None


@lower_builtin(len, _ListType)
def _read_length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(args[0])
