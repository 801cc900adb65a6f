"""Serializing a reused message once, which halves the cost of publishing it."""

import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message, serialize_message

# For `struct`, by ROS's name of the type.
_CODES = {'double': 'd', 'float': 'f', 'int32': 'i', 'uint32': 'I'}
# The bytes of numbers that show where a field lies. They are not UTF-8, so no string has them.
_MARKS = {code: b'\xf8\xf9\xfa\xfb\xfc\xfd\xfe\x7b'[-struct.calcsize(code) :] for code in 'dfiI'}


class _Field(NamedTuple):
    part: Any
    # Reading the slot behind a field runs no Python.
    slot: str
    code: str
    is_array: bool


class Stencil:
    """The bytes that rclpy makes of a message, with its present floats and stamps written in.

    All else must stay as it is: strings, small integers, lengths, and the messages inside it.
    """

    def __init__(self, message: Any) -> None:
        fields, marked = list(_fields(message)), _marked(message)
        self._parts = [field.part for field in fields]
        self._slots = [field.slot for field in fields]
        self._arrays = [2 * index + 1 for index, field in enumerate(fields) if field.is_array]
        # What lies between the fields, in turn with a place for each field's value.
        self._pieces: list[Any] = []
        layout, end = '=', 0
        for part, slot, code, is_array in fields:
            start = marked.index(_MARKS[code], end)
            size = len(_MARKS[code]) * (len(getattr(part, slot)) if is_array else 1)
            layout += f'{start - end}s' + (f'{size}s' if is_array else code)
            self._pieces += marked[end:start], None
            end = start + size
        self._pieces.append(marked[end:])
        self._pack = struct.Struct(f'{layout}{len(marked) - end}s').pack

    def serialized(self) -> bytes:
        pieces = self._pieces
        pieces[1::2] = map(getattr, self._parts, self._slots)
        for index in self._arrays:
            pieces[index] = pieces[index].tobytes()
        return self._pack(*pieces)


def _marked(message: Any) -> bytes:
    copy = deserialize_message(serialize_message(message), type(message))
    for part, slot, code, is_array in _fields(copy):
        (mark,) = struct.unpack(code, _MARKS[code])
        if is_array:
            getattr(part, slot)[0] = mark
        else:
            setattr(part, slot, mark)
    return serialize_message(copy)


def _fields(message: Any) -> Iterator[_Field]:
    """Those that may change, in the order in which they are sent."""
    for name, kind in message.get_fields_and_field_types().items():
        value, (element,) = getattr(message, name), re.findall(r'^(?:sequence<)?([\w/]+)', kind)
        is_array = element != kind
        if '/' in element:
            for part in value if is_array else [value]:
                yield from _fields(part)
        elif element in _CODES and (not is_array or len(value)):
            yield _Field(message, f'_{name}', _CODES[element], is_array)
