"""What Numba cannot say by itself: reading from an address, and table lookups on whole vectors."""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from ..compile.machine import FIRST_LETTER, NO_ID
from ..compile.merges import CANDIDATES

VECTOR = 32
_BYTE, _NUMBER, _LANE = ir.IntType(8), ir.IntType(16), ir.IntType(32)
_NUMBERS = ir.VectorType(_NUMBER, CANDIDATES)

# An intrinsic's signature, and the function that emits its code.
Definition = tuple[object, Callable[..., ir.Value]]


def _load_at(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _shuffle(builder: ir.IRBuilder, entries: ir.Value, indexes: ir.Value) -> ir.Value:
    """`entries[indexes]`, for 16 bytes of entries. LLVM turns this into the processor's byte shuffle."""
    found = ir.Constant(indexes.type, ir.Undefined)
    for lane in map(_LANE, range(indexes.type.count)):
        entry = builder.extract_element(entries, builder.extract_element(indexes, lane))
        found = builder.insert_element(found, entry, lane)
    return found


@intrinsic
def byte_at(_: object, address: types.Type) -> Definition:
    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        return builder.zext(_load_at(builder, arguments[0], _BYTE), ir.IntType(64))

    return types.uint64(types.uint64), emit


@intrinsic
def prefetch(_: object, address: types.Type) -> Definition:
    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        pointer, (for_reading, into_every_cache, as_data) = _BYTE.as_pointer(), map(_LANE, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [pointer, _LANE, _LANE, _LANE])
        hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), for_reading, into_every_cache, as_data])
        return arguments[0]

    return types.uint64(types.uint64), emit


@intrinsic
def translate_vector(_: object, source: types.Type, letter_ids: types.Type, target: types.Type) -> Definition:
    """Looks VECTOR bytes up in `letter_ids`, and tells whether each had an id. If not, `target` holds junk.

    Four shuffles give 13 GB/s, where two bytes a lookup gave 3.
    """

    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        source, table, target = arguments
        vector = ir.VectorType(_BYTE, VECTOR)

        def each(value: int) -> ir.Value:
            return ir.Constant(vector, [value] * VECTOR)

        def has_bit(bit: int) -> ir.Value:
            return builder.icmp_unsigned("!=", builder.and_(text, each(bit)), each(0))

        def look_up(quarter: int) -> ir.Value:
            entries = _load_at(builder, builder.add(table, table.type(16 * quarter)), ir.VectorType(_BYTE, 16))
            return _shuffle(builder, entries, low_bits)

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


@intrinsic
def longest_formed(_: object, candidates: types.Type, history: types.Type) -> Definition:
    """Tests a row of `MergeTables.candidates` at once, against the last tokens in `history`, the newest first."""

    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        row, history = arguments
        as_bytes = ir.VectorType(_BYTE, 16)
        picks = _load_at(builder, row, as_bytes)
        lowest, count, tokens = (_load_at(builder, builder.add(row, row.type(at)), _NUMBERS) for at in (16, 32, 48))
        before = builder.bitcast(_shuffle(builder, _load_at(builder, history, as_bytes), picks), _NUMBERS)
        is_formed = builder.icmp_unsigned("<", builder.sub(before, lowest), count)
        formed = builder.select(is_formed, tokens, ir.Constant(_NUMBERS, None))
        name = f"llvm.vector.reduce.umax.v{CANDIDATES}i16"
        highest = get_or_insert_function(builder.module, ir.FunctionType(_NUMBER, [_NUMBERS]), name)
        return builder.zext(builder.call(highest, [formed]), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic
def remember(_: object, history: types.Type, token: types.Type) -> Definition:
    """Shifts `token` into `history`. One store of the whole vector, which the next load can be served from."""

    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        history, token = arguments
        old = _load_at(builder, history, _NUMBERS)
        order = ir.Constant(ir.VectorType(_LANE, CANDIDATES), [0, *range(CANDIDATES - 1)])
        new = builder.insert_element(builder.shuffle_vector(old, old, order), builder.trunc(token, _NUMBER), _LANE(0))
        builder.store(new, builder.inttoptr(history, _NUMBERS.as_pointer()), align=1)
        return token

    return types.uint64(types.uint64, types.uint64), emit
