"""Teaches gdb to print weft's tensors, views and variables. Load it with gdb's `source` command."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gdb
import gdb.printing
import gdb.types

DYN = -1
MAX_RANK = 8
EDGE_ITEMS = 3

# For each DType: NumPy's name, and the built-in type that has its bits.
DTYPES = {
    "boolean": ("bool", "bool"),
    "i8": ("int8", "signed char"),
    "i16": ("int16", "short"),
    "i32": ("int32", "int"),
    "i64": ("int64", "long long"),
    "u8": ("uint8", "unsigned char"),
    "u16": ("uint16", "unsigned short"),
    "u32": ("uint32", "unsigned int"),
    "u64": ("uint64", "unsigned long long"),
    "f16": ("float16", "unsigned short"),
    "bf16": ("bfloat16", "unsigned short"),
    "f32": ("float32", "float"),
    "f64": ("float64", "double"),
}


def from_half(bits: int) -> gdb.Value:
    return gdb.Value(struct.unpack("e", struct.pack("H", bits))[0]).cast(gdb.lookup_type("float"))


def from_bfloat16(bits: int) -> gdb.Value:
    return gdb.Value(struct.unpack("f", struct.pack("I", bits << 16))[0]).cast(gdb.lookup_type("float"))


def as_number(element: gdb.Value) -> gdb.Value:
    """gdb would show an 8-bit integer as a character."""
    plain = element.type.strip_typedefs()
    return element.cast(gdb.lookup_type("int")) if plain.sizeof == 1 and plain.code != gdb.TYPE_CODE_BOOL else element


def integers(array: gdb.Value, count: int) -> list[int]:
    return [int(array[axis]) for axis in range(count)]


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def buffer_data(buffer: gdb.Value, element: gdb.Type) -> gdb.Value:
    """The elements follow the buffer's header. Buffers without any share a header that counts no bytes."""
    header = buffer["header_"]
    return (header + 1 if header["bytes_"] else gdb.Value(0)).cast(element.pointer())


@dataclass
class Array:
    """Where the elements are. Making one raises ValueError or gdb.error if they cannot be there."""

    shape: list[int]
    strides: list[int]
    data: gdb.Value  # a pointer, or an array that may be in registers
    decode: Callable[[gdb.Value], gdb.Value] = as_number

    def __post_init__(self) -> None:
        reaches = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides)]
        if any(extent < 0 for extent in self.shape) or max(self.size, sum(map(abs, reaches))) >= 2**60:
            raise ValueError("no tensor has this shape")
        if self.size > 0:
            for offset in sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches):
                self.data[offset].fetch_lazy()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def edge_items(self) -> int | None:
        """How many items to show at each end of an axis, to keep within `set print elements`. None means all."""
        limit = gdb.parameter("print elements")
        if not isinstance(limit, int) or self.size <= limit:
            return None
        fitting = (n for n in range(EDGE_ITEMS, 0, -1) if math.prod(min(e, 2 * n) for e in self.shape) <= limit)
        return next(fitting, 1)

    def text(self, edge: int | None, axis: int = 0, offset: int = 0) -> str:
        """The elements from `axis` on, in nested braces."""
        if axis == len(self.shape):
            return str(self.decode(self.data[offset]))
        indices = range(self.shape[axis] if self.size > 0 else 0)
        runs = [indices] if edge is None or len(indices) <= 2 * edge else [indices[:edge], indices[-edge:]]
        parts = (", ".join(self.text(edge, axis + 1, offset + i * self.strides[axis]) for i in run) for run in runs)
        return "{" + ", ..., ".join(parts) + "}"


@dataclass
class ArrayPrinter:
    """Shows the type, the shape and the elements. With children, an IDE would show none of these until asked."""

    _title: str
    _locate: Callable[[], Array]

    def to_string(self) -> str:
        try:
            array = self._locate()
            shape = f" of shape ({', '.join(map(str, array.shape))})" if array.shape else ""
            return f"{self._title}{shape} = {array.text(array.edge_items())}"
        except (ValueError, OverflowError, gdb.error):
            return f"{self._title} <uninitialised, moved from or optimised out>"


def print_typed(value: gdb.Value) -> ArrayPrinter:
    """For a class template whose arguments are the element type and the extents."""
    plain = gdb.types.get_basic_type(value.type)
    # gdb cannot list the arguments in a parameter pack, so they are read from the type's name.
    kind, element, *rest = re.split(r"<|, ", str(plain.tag).rstrip("> "))
    declared = [int(re.sub(r"[^-\d]", "", extent)) for extent in rest]
    title = f"{kind}<{', '.join([element, *('dyn' if extent == DYN else str(extent) for extent in declared)])}>"

    def locate() -> Array:
        shape = integers(value["detail_extents"]["at"], len(declared)) if DYN in declared else declared
        # A tensor that was never given a shape holds 0 even for a static extent.
        shape = [found if extent == DYN else extent for extent, found in zip(declared, shape)]
        strided = bool(shape) and gdb.types.has_field(plain, "strides_")
        strides = integers(value["strides_"]["at"], len(shape)) if strided else dense_strides(shape)
        if gdb.types.has_field(plain, "buffer_"):
            return Array(shape, strides, buffer_data(value["buffer_"], plain.template_argument(0)))
        return Array(shape, strides, value["data_" if gdb.types.has_field(plain, "data_") else "detail_elements"])

    return ArrayPrinter(title, locate)


def print_any_tensor(value: gdb.Value) -> ArrayPrinter:
    tag = value["dtype_"]
    dtype = next((str(f.name) for f in tag.type.fields() if f.enumval == int(tag)), "").rpartition("::")[2]
    name, bits = DTYPES.get(dtype, ("?", ""))

    def locate() -> Array:
        rank = int(value["dims_"]["rank"])
        if not bits or not 0 <= rank <= MAX_RANK:
            raise ValueError("no tensor has this type")
        shape = integers(value["dims_"]["at"], rank)
        array = Array(shape, dense_strides(shape), buffer_data(value["buffer_"], gdb.lookup_type(bits)))
        if widen := {"f16": from_half, "bf16": from_bfloat16}.get(dtype):
            array.decode = lambda element: widen(int(element))
        return array

    return ArrayPrinter(f"weft::AnyTensor ({name})", locate)


@dataclass
class NarrowFloatPrinter:
    _value: gdb.Value
    _widen: Callable[[int], gdb.Value]

    def to_string(self) -> str:
        return str(self._widen(int(self._value["bits"])))


def register() -> None:
    printers = gdb.printing.RegexpCollectionPrettyPrinter("weft")
    printers.add_printer("Tensor", r"^weft::(Tensor|View|StridedView|Variable|detail::Shared)<[^<>]*>$", print_typed)
    printers.add_printer("AnyTensor", r"^weft::AnyTensor$", print_any_tensor)
    printers.add_printer("half", r"^weft::half$", lambda value: NarrowFloatPrinter(value, from_half))
    printers.add_printer("bfloat16", r"^weft::bfloat16$", lambda value: NarrowFloatPrinter(value, from_bfloat16))
    gdb.printing.register_pretty_printer(None, printers, replace=True)


register()
