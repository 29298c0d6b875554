"""Rows of Python objects -> Arrow columns in which every value stays what it was."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import pyarrow as pa

from ...records import TEXT, strings

Rows = Sequence[Mapping[str, object]]

# Past this, a float no longer holds every whole number.
EXACT_IN_A_FLOAT = 2**53


def schema_of(batches: Iterable[Rows]) -> pa.Schema:
    """A column whose values have no type in common becomes text."""
    types: dict[str, pa.DataType] = {}
    with_large_numbers = set()
    for rows in batches:
        for name in dict.fromkeys(chain.from_iterable(rows)):
            values = [row.get(name) for row in rows]
            found = _type_of(values)
            types[name] = common_type([types.get(name, found), found])
            if found == pa.int64() and max(map(abs, filter(None, values)), default=0) > EXACT_IN_A_FLOAT:  # type: ignore[arg-type]
                with_large_numbers.add(name)
    return pa.schema(types | {name: TEXT for name in with_large_numbers if types[name] != pa.int64()})


def columns_of(rows: Rows, schema: pa.Schema) -> dict[str, pa.Array]:
    return {field.name: column_of([row.get(field.name) for row in rows], field.type) for field in schema}


def column_of(values: list, wanted: pa.DataType) -> pa.Array:
    if wanted != TEXT or set(map(type, values)) <= {str, type(None)}:
        return pa.array(values, wanted)
    return strings([it if it is None or isinstance(it, str) else json.dumps(it, default=str) for it in values])


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    try:
        return pa.unify_schemas([pa.schema({"": it}) for it in types], promote_options="permissive").types[0]
    except pa.ArrowInvalid, pa.ArrowTypeError:
        return TEXT


def _type_of(values: list) -> pa.DataType:
    kinds = set(map(type, values)) - {type(None)}
    if str in kinds or (len(kinds) > 1 and kinds != {int, float}):
        return TEXT
    try:
        found = pa.array(values).type
    except pa.ArrowException, OverflowError:
        return TEXT
    # Parquet cannot store an object without keys.
    return TEXT if "struct<>" in str(found) else found
