"""What Numba cannot say by itself: reading from an address, and table lookups on whole vectors."""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, register_jitable

from ..compile.machine import AT_ONCE, FIRST_LETTER, NO_ID
from ..compile.merges import CANDIDATES, MAX_TOKENS

VECTOR = 32
# A step of BPE waits for the one before it, so several stretches of the text take turns.
BPE_LANES = 8
_BYTE, _NUMBER, _LANE = ir.IntType(8), ir.IntType(16), ir.IntType(32)
_NUMBERS = ir.VectorType(_NUMBER, CANDIDATES)

# An intrinsic's signature, and the function that emits its code.
Definition = tuple[object, Callable[..., ir.Value]]

# For the functions that kernels call. They allocate nothing, and counting references would cost more than their work.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled = register_jitable(**_OPTIONS)
# For small ones. Inlining the large ones too doubles the time that compiling takes.
INLINED = _OPTIONS | {"forceinline": True}
inlined = register_jitable(**INLINED)


def load_at(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _pointer(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, index: ir.Value, to: ir.Type
) -> ir.Value:
    item = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(item, to.as_pointer())


def _shuffle(builder: ir.IRBuilder, entries: ir.Value, indexes: ir.Value) -> ir.Value:
    """`entries[indexes]`, for 16 bytes of entries. LLVM turns this into the processor's byte shuffle."""
    found = ir.Constant(indexes.type, ir.Undefined)
    for lane in map(_LANE, range(indexes.type.count)):
        entry = builder.extract_element(entries, builder.extract_element(indexes, lane))
        found = builder.insert_element(found, entry, lane)
    return found


def _prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    pointer, (for_reading, into_every_cache, as_data) = _BYTE.as_pointer(), map(_LANE, (0, 3, 1))
    kind = ir.FunctionType(ir.VoidType(), [pointer, _LANE, _LANE, _LANE])
    hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [builder.inttoptr(address, pointer), for_reading, into_every_cache, as_data])


@intrinsic
def byte_at(_: object, address: types.Type) -> Definition:
    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        return builder.zext(load_at(builder, arguments[0], _BYTE), ir.IntType(64))

    return types.uint64(types.uint64), emit


@intrinsic
def word_at(_: object, address: types.Type) -> Definition:
    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        return load_at(builder, arguments[0], ir.IntType(64))

    return types.uint64(types.uint64), emit


@intrinsic
def copy_short(_: object, source: types.Array, start: types.Type, target: types.Array, end: types.Type) -> Definition:
    """Copies AT_ONCE bytes from `source[start:]` to `target[end:]`."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        vector = ir.VectorType(_BYTE, AT_ONCE)
        items = builder.load(_pointer(context, builder, source, arguments[0], arguments[1], vector), align=1)
        builder.store(items, _pointer(context, builder, target, arguments[2], arguments[3], vector), align=1)
        return context.get_dummy_value()

    return types.void(source, types.uint64, target, types.uint64), emit


@intrinsic(prefer_literal=True)
def translate_vector(
    _: object, source: types.Type, letter_ids: types.Type, out: types.Array, end: types.Type, lowest: types.Literal
) -> Definition:
    """Looks VECTOR bytes up in `letter_ids`, and tells whether each had an id. If not, `out[end:]` gets junk.

    `lowest` is 64 for letters alone, or 32 for digits and signs too, which takes a sixth longer.
    Shuffles give 13 GB/s, where two bytes a lookup gave 3.
    """

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        source, table, array, end, _ = arguments
        vector = ir.VectorType(_BYTE, VECTOR)

        def each(value: int) -> ir.Value:
            return ir.Constant(vector, [value] * VECTOR)

        def has_bit(bit: int) -> ir.Value:
            return builder.icmp_unsigned("!=", builder.and_(text, each(bit)), each(0))

        def look_up(first: int) -> ir.Value:
            """Among the 32 bytes from `first` on."""
            rows = (builder.add(table, table.type(first - FIRST_LETTER + at)) for at in (0, 16))
            low, high = (_shuffle(builder, load_at(builder, row, ir.VectorType(_BYTE, 16)), low_bits) for row in rows)
            return builder.select(has_bit(16), high, low)

        text = load_at(builder, source, vector)
        low_bits = builder.and_(text, each(15))
        ids = builder.select(has_bit(32), look_up(96), look_up(64))
        if lowest.literal_value < 64:
            ids = builder.select(has_bit(64), ids, look_up(32))
        wide = ir.VectorType(ir.IntType(out.dtype.bitwidth), VECTOR)
        target = _pointer(context, builder, out, array, end, wide)
        builder.store(ids if wide == vector else builder.zext(ids, wide), target, align=1)
        # Bytes past ASCII are negative.
        is_no_letter = builder.icmp_signed("<", text, each(lowest.literal_value))
        lacks_id = builder.or_(is_no_letter, builder.icmp_unsigned("==", ids, each(NO_ID)))
        return builder.icmp_unsigned("==", builder.bitcast(lacks_id, ir.IntType(VECTOR)), ir.IntType(VECTOR)(0))

    return types.boolean(types.uint64, types.uint64, out, types.uint64, lowest), emit


@intrinsic
def settle_groups(_: object, last: types.Type, lane_bytes: types.Type, candidates: types.Type) -> Definition:
    """In each lane, turns CANDIDATES tokens from the longest that ends at a place into the longest that is formed.

    The last tokens of the places before stay in one register, against which a row of candidates is tested at once.
    Returns a bit for each lane that is left as it was, because no candidate passed somewhere.
    """

    def emit(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> ir.Value:
        last, lane_bytes, candidates = arguments
        word, as_bytes, as_pairs = (
            last.type,
            ir.VectorType(_BYTE, 2 * CANDIDATES),
            ir.VectorType(_LANE, CANDIDATES // 2),
        )
        highest, none = (ir.Constant(_NUMBERS, [value] * CANDIDATES) for value in (MAX_TOKENS, -1))
        move_on = ir.Constant(ir.VectorType(_LANE, CANDIDATES), list(range(1, CANDIDATES + 1)))
        name = f"llvm.vector.reduce.umin.v{CANDIDATES}i16"
        lowest_of = get_or_insert_function(builder.module, ir.FunctionType(_NUMBER, [_NUMBERS]), name)

        def load(address: ir.Value, offset: int, kind: ir.Type = _NUMBERS) -> ir.Value:
            return load_at(builder, builder.add(address, word(offset)), kind)

        def row_of(group: ir.Value, place: int) -> ir.Value:
            token = builder.zext(load(group, 2 * place, _NUMBER), word)
            return builder.add(candidates, builder.mul(token, word(8 * CANDIDATES)))

        def step(history: ir.Value, row: ir.Value) -> ir.Value:
            lowest, count, tokens = (load(row, 2 * CANDIDATES * field) for field in (1, 2, 3))
            before = _shuffle(builder, builder.bitcast(history, as_bytes), load(row, 0, as_bytes))
            is_formed = builder.icmp_unsigned("<", builder.sub(builder.bitcast(before, _NUMBERS), lowest), count)
            token = builder.call(lowest_of, [builder.select(is_formed, tokens, none)])
            # By way of a wider number, or LLVM does not find the one instruction for the lowest.
            wide = builder.insert_element(builder.bitcast(none, as_pairs), builder.zext(token, _LANE), _LANE(0))
            return builder.shuffle_vector(history, builder.bitcast(wide, _NUMBERS), move_on)

        groups = [builder.add(last, builder.mul(lane_bytes, word(lane))) for lane in range(BPE_LANES)]
        histories = [builder.sub(highest, load(group, -2 * CANDIDATES)) for group in groups]
        for place in range(CANDIDATES):
            for lane, group in enumerate(groups):
                _prefetch(builder, row_of(group, place + CANDIDATES))
                histories[lane] = step(histories[lane], row_of(group, place))

        failures = word(0)
        for lane, (group, history) in enumerate(zip(groups, histories, strict=True)):
            flags = builder.bitcast(builder.icmp_unsigned("==", history, none), ir.IntType(CANDIDATES))
            has_failed = builder.icmp_unsigned("!=", flags, flags.type(0))
            settled = builder.select(has_failed, load(group, 0), builder.sub(highest, history))
            builder.store(settled, builder.inttoptr(group, _NUMBERS.as_pointer()), align=1)
            failures = builder.or_(failures, builder.shl(builder.zext(has_failed, word), word(lane)))
        return failures

    return types.uint64(types.uint64, types.uint64, types.uint64), emit
