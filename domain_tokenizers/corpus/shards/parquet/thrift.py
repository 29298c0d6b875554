"""Thrift's compact protocol, as far as Parquet's footers and page headers use it.

A struct is a dict by field number. A value's class is its Thrift type, and a plain int has 64 bits.
"""

from io import BytesIO
from typing import Any

Struct = dict[int, Any]


class Byte(int):
    pass


class Int16(int):
    pass


class Int32(int):
    pass


TRUE, FALSE, LONG_LIST = 1, 2, 15
CODES: dict[type, int] = {Byte: 3, Int16: 4, Int32: 5, int: 6, bytes: 8, list: 9, dict: 12}
TYPES = {code: kind for kind, code in CODES.items()}


def pack(value: Any) -> bytes:
    if isinstance(value, dict):
        fields, before = [], 0
        for number, item in sorted(value.items()):
            code = (TRUE if item else FALSE) if isinstance(item, bool) else CODES[type(item)]
            head = bytes([(number - before) << 4 | code]) if number - before < 16 else bytes([code]) + pack(number)
            fields.append(head if isinstance(item, bool) else head + pack(item))
            before = number
        return b"".join(fields) + b"\0"
    if isinstance(value, list):
        head = bytes([min(len(value), LONG_LIST) << 4 | CODES[type(value[0]) if value else int]])
        return head + varint(len(value)) * (len(value) >= LONG_LIST) + b"".join(map(pack, value))
    if isinstance(value, bytes):
        return varint(len(value)) + value
    return bytes([value]) if isinstance(value, Byte) else varint(value << 1 ^ value >> 63)


def unpack(data: BytesIO, kind: type = dict) -> Any:
    if kind is dict:
        fields, number = {}, 0
        while head := data.read(1)[0]:
            step, code = divmod(head, 16)
            number = number + step if step else unpack(data, int)
            fields[number] = code == TRUE if code in (TRUE, FALSE) else unpack(data, TYPES[code])
        return fields
    if kind is list:
        size, code = divmod(data.read(1)[0], 16)
        return [unpack(data, TYPES[code]) for _ in range(_read_varint(data) if size == LONG_LIST else size)]
    if kind is Byte:
        return Byte(data.read(1)[0])
    number = _read_varint(data)
    return data.read(number) if kind is bytes else kind(number >> 1 ^ -(number & 1))


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def _read_varint(data: BytesIO) -> int:
    byte = data.read(1)[0]
    return byte if byte < 128 else byte - 128 + (_read_varint(data) << 7)
