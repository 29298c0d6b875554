"""The compiled forms of `engine.stretches`."""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.cgutils import raw_memcpy
from numba.extending import intrinsic, overload
from numba.np.numpy_support import as_dtype

from ..ragged import Array
from ..stretches import copy_items, find_at_most, unchecked
from .intrinsics import INLINED, VECTOR, Definition, load_at


@intrinsic
def _copy_bytes(_: object, source: types.Type, target: types.Type, size: types.Type) -> Definition:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        source, target = (builder.inttoptr(address, ir.IntType(8).as_pointer()) for address in arguments[:2])
        raw_memcpy(builder, target, source, arguments[2], 1)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64), emit


@intrinsic
def _count_above(_: object, address: types.Type, highest: types.Type) -> Definition:
    """How many of VECTOR bytes are above `highest`, before the first that is not."""

    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        (address, highest), vector = arguments, ir.VectorType(ir.IntType(8), VECTOR)
        first = builder.insert_element(ir.Constant(vector, None), highest, ir.IntType(32)(0))
        bars = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), VECTOR), None))
        flags = builder.icmp_unsigned("<=", load_at(builder, address, vector), bars)
        is_low = builder.bitcast(flags, ir.IntType(VECTOR))
        return builder.zext(builder.cttz(is_low, ir.IntType(1)(0)), address.type)

    return types.int64(types.int64, types.uint8), emit


@intrinsic
def _pointer_to(_: object, array: types.Array) -> Definition:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


@overload(unchecked, jit_options=INLINED, strict=False)
def _unchecked(array: types.Array) -> Callable | None:
    return (lambda array: _pointer_to(array)) if array.layout == "C" else None


@overload(copy_items, jit_options=INLINED, strict=False)
def _copy_items(source: types.Array, start: int, target: types.Array, place: int, count: int) -> Callable | None:
    size = as_dtype(source.dtype).itemsize

    def copy(source: Array, start: int, target: Array, place: int, count: int) -> None:
        _copy_bytes(source.ctypes.data + start * size, target.ctypes.data + place * size, count * size)

    return copy if source.dtype == target.dtype and source.layout == target.layout == "C" else None


@overload(find_at_most, jit_options=INLINED, strict=False)
def _find_at_most(data: types.Array, start: int, highest: int) -> Callable:
    def find(data: Array, start: int, highest: int) -> int:
        while start + VECTOR <= len(data):
            count = _count_above(data.ctypes.data + start, highest)
            if count < VECTOR:
                return start + count
            start += VECTOR
        while start < len(data) and data[start] > highest:
            start += 1
        return start

    return find
