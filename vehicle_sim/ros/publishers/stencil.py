"""Serializing a reused message once, which halves the cost of publishing it."""

import re
import struct
from collections.abc import Iterator
from operator import is_
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message, serialize_message

# The codes of `struct` for the types that are written in, by their names in ROS.
_CODES = {'double': 'd', 'float': 'f', 'int32': 'i', 'uint32': 'I'}
# Numbers with these bytes show where a field lies. They are not UTF-8, so no string has them.
_MARKS = {code: b'\xf8\xf9\xfa\xfb\xfc\xfd\xfe\x7b'[-struct.calcsize(code) :] for code in 'dfiI'}


class _Field(NamedTuple):
    """A field of a message, or of a message inside it."""

    owner: Any
    # The attribute behind the field's property. Reading it runs no Python code.
    slot: str
    # From `_CODES`, or '' for a field that is part of the template.
    code: str
    is_array: bool


class Stencil:
    """Serializes a message that is sent again and again with new numbers.

    The bytes that rclpy makes of the message are kept as a template, and its present floats and
    stamps are written into them. If anything else has changed, such as a string or a length, the
    template is made again, which is slow.
    """

    def __init__(self, message: Any) -> None:
        self._message = message
        self._make_template()

    def serialized(self) -> bytes:
        """Return the message as it is now, in the form that `Publisher.publish` takes."""
        is_same = all(map(is_, map(getattr, self._fixed_owners, self._fixed_slots), self._fixed))
        for items, earlier in self._fixed_lists:
            is_same = is_same and len(items) == len(earlier) and all(map(is_, items, earlier))
        if not is_same:
            self._make_template()
        pieces = self._pieces
        pieces[1::2] = map(getattr, self._owners, self._slots)
        for index, length in self._arrays:
            if len(pieces[index]) != length:
                self._make_template()
                return self.serialized()
            pieces[index] = pieces[index].tobytes()
        return self._pack(*pieces)

    def _make_template(self) -> None:
        fields = list(_fields(self._message))
        fixed = [field for field in fields if not field.code]
        self._fixed_owners = [field.owner for field in fixed]
        self._fixed_slots = [field.slot for field in fixed]
        # Every object that the template stands for, and for each list a copy of its items.
        self._fixed = list(map(getattr, self._fixed_owners, self._fixed_slots))
        lists = (getattr(field.owner, field.slot) for field in fixed if field.is_array)
        self._fixed_lists = [(items, list(items)) for items in lists]

        numbers = [field for field in fields if field.code]
        self._owners = [field.owner for field in numbers]
        self._slots = [field.slot for field in numbers]
        # The template's bytes between the numbers, in turn with a place for each number.
        self._pieces: list[Any] = []
        # For each array of numbers, its index in `_pieces` and its length.
        self._arrays: list[tuple[int, int]] = []
        marked, layout, end = _with_marks(self._message), '=', 0
        for owner, slot, code, is_array in numbers:
            start, size = marked.index(_MARKS[code], end), len(_MARKS[code])
            self._pieces += marked[end:start], None
            if is_array:
                length = len(getattr(owner, slot))
                self._arrays.append((len(self._pieces) - 1, length))
                size *= length
            layout += f'{start - end}s' + (f'{size}s' if is_array else code)
            end = start + size
        self._pieces.append(marked[end:])
        self._pack = struct.Struct(f'{layout}{len(marked) - end}s').pack


def _with_marks(message: Any) -> bytes:
    """Serialize a copy that has a mark in each number, or at the start of each array of them."""
    copy = deserialize_message(serialize_message(message), type(message))
    for owner, slot, code, is_array in _fields(copy):
        if not code:
            continue
        (mark,) = struct.unpack(code, _MARKS[code])
        if is_array:
            getattr(owner, slot)[0] = mark
        else:
            setattr(owner, slot, mark)
    return serialize_message(copy)


def _fields(message: Any) -> Iterator[_Field]:
    """Yield all fields at any depth, in the order in which they are sent."""
    for name, kind in message.get_fields_and_field_types().items():
        value, (element,) = getattr(message, name), re.findall(r'^(?:sequence<)?([\w/]+)', kind)
        is_array = kind.startswith('sequence<') or kind.endswith(']')
        is_empty = is_array and len(value) == 0
        yield _Field(message, f'_{name}', '' if is_empty else _CODES.get(element, ''), is_array)
        if '/' in element:
            for inner in value if is_array else [value]:
                yield from _fields(inner)
