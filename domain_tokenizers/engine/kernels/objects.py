"""Reads Python strings and lists in place, and fills lists, through CPython's stable ABI. These kernels hold the GIL.

Joining the strings first would cost more than tokenizing them. Pointers are passed as 64-bit integers and found by
`id`, so only `runtime.CAN_READ_OBJECTS` allows this module.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numba import types

from ..runtime import jit

Array = np.ndarray
_word = types.intp

_tuple_item = types.ExternalFunction("PyTuple_GetItem", _word(_word, _word))
_list_item = types.ExternalFunction("PyList_GetItem", _word(_word, _word))
_list_size = types.ExternalFunction("PyList_Size", _word(_word))
_str_data = types.ExternalFunction("PyUnicode_AsUTF8AndSize", _word(_word, _word))
_bytes_data = types.ExternalFunction("PyBytes_AsString", _word(_word))
_bytes_size = types.ExternalFunction("PyBytes_Size", _word(_word))
_int_value = types.ExternalFunction("PyLong_AsSsize_t", _word(_word))
_new_list = types.ExternalFunction("PyList_New", _word(_word))
_new_int = types.ExternalFunction("PyLong_FromSsize_t", _word(_word))
_set_list_item = types.ExternalFunction("PyList_SetItem", types.intc(_word, _word, _word))
_error_occurred = types.ExternalFunction("PyErr_Occurred", _word())
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())


def read_int_lists(rows: Sequence[object]) -> tuple[Array, Array] | None:
    """Values and offsets, or None if `rows` are not all lists of ints."""
    held, offsets = tuple(rows), np.zeros(len(rows) + 1, np.int64)
    if not _measure_lists(id(held), offsets):
        return None
    values = np.empty(offsets[-1], np.int64)
    return (values, offsets) if _read_lists(id(held), offsets, values) else None


_holding_gil = partial(jit, nogil=False)


@_holding_gil
def locate_texts(texts: int, allow_bytes: bool, spans: Array) -> int:
    """Fills `spans` for the tuple whose id is `texts`. Returns their total size, or -1 if an item is no text."""
    addresses, sizes = spans[0], spans[1]
    saw_bytes = False
    for row in range(len(addresses)):
        text = _tuple_item(texts, row)
        addresses[row] = 0
        # Asking the wrong type raises inside CPython, which is slow. So start with the type of the last text.
        for _ in range(1 + allow_bytes):
            if saw_bytes:
                addresses[row], sizes[row] = _bytes_data(text), _bytes_size(text)
            else:
                addresses[row] = _str_data(text, np.intp(sizes.ctypes.data) + 8 * row)
            if addresses[row]:
                break
            _clear_error()
            saw_bytes = not saw_bytes
        if not addresses[row]:
            return -1
    return sizes.sum()


@_holding_gil
def _measure_lists(rows: int, offsets: Array) -> bool:
    for row in range(len(offsets) - 1):
        size = _list_size(_tuple_item(rows, row))
        if size < 0:
            _clear_error()
            return False
        offsets[row + 1] = offsets[row] + size
    return True


@_holding_gil
def _read_lists(rows: int, offsets: Array, values: Array) -> bool:
    for row in range(len(offsets) - 1):
        items, target = _tuple_item(rows, row), values[offsets[row] : offsets[row + 1]]
        for at in range(len(target)):
            target[at] = value = _int_value(_list_item(items, at))
            if value == -1 and _error_occurred():
                _clear_error()
                return False
    return True


@_holding_gil
def fill_lists(rows: int, ids: Array, offsets: Array) -> bool:
    """Puts a new list of ints into each place of the list whose id is `rows`. False if memory ran out."""
    for row in range(len(offsets) - 1):
        source = ids[offsets[row] : offsets[row + 1]]
        items = _new_list(len(source))
        if not items:
            _clear_error()
            return False
        for at in range(len(source)):
            _set_list_item(items, at, _new_int(np.intp(source[at])))
        _set_list_item(rows, row, items)
        if _error_occurred():
            _clear_error()
            return False
    return True
