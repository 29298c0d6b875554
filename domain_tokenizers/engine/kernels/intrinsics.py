"""What Numba cannot say by itself: reading from an address, and a table lookup on a whole vector."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..compile.machine import FIRST_LETTER, NO_ID

VECTOR = 32
_BYTE, _LANE = ir.IntType(8), ir.IntType(32)


def _load_at(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


@intrinsic
def byte_at(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(_load_at(builder, arguments[0], _BYTE), ir.IntType(64))

    return types.uint64(types.uint64), emit


@intrinsic
def translate_vector(_: Any, source: Any, letter_ids: Any, target: Any) -> Any:
    """Looks VECTOR bytes up in `letter_ids`, and tells whether each had an id. If not, `target` holds junk.

    LLVM turns each 16-entry lookup into the processor's byte shuffle: 13 GB/s, where two bytes a lookup gave 3.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, table, target = arguments
        vector = ir.VectorType(_BYTE, VECTOR)

        def each(value: int) -> Any:
            return ir.Constant(vector, [value] * VECTOR)

        def has_bit(bit: int) -> Any:
            return builder.icmp_unsigned("!=", builder.and_(text, each(bit)), each(0))

        def look_up(quarter: int) -> Any:
            entries = _load_at(builder, builder.add(table, table.type(16 * quarter)), ir.VectorType(_BYTE, 16))
            ids = ir.Constant(vector, ir.Undefined)
            for lane in map(_LANE, range(VECTOR)):
                entry = builder.extract_element(entries, builder.extract_element(low_bits, lane))
                ids = builder.insert_element(ids, entry, lane)
            return ids

        text = _load_at(builder, source, vector)
        low_bits = builder.and_(text, each(15))
        upper_case, lower_case = (builder.select(has_bit(16), look_up(half + 1), look_up(half)) for half in (0, 2))
        ids = builder.select(has_bit(32), lower_case, upper_case)
        builder.store(ids, builder.inttoptr(target, vector.as_pointer()), align=1)
        # Bytes past ASCII are negative.
        is_no_letter = builder.icmp_signed("<", text, each(FIRST_LETTER))
        lacks_id = builder.or_(is_no_letter, builder.icmp_unsigned("==", ids, each(NO_ID)))
        return builder.icmp_unsigned("==", builder.bitcast(lacks_id, ir.IntType(VECTOR)), ir.IntType(VECTOR)(0))

    return types.boolean(types.uint64, types.uint64, types.uint64), emit
