"""Access to a flatbuffer's fields: quicker than the library's, and by number for newer ones."""

import struct
from typing import Any

from flatbuffers.table import Table

_DISTANCE, _SLOT, _NUMBER = struct.Struct("<i"), struct.Struct("<H"), struct.Struct("<I")
_MOST_UNKNOWN = 32  # fields to look at, since a damaged table can claim thousands


def quickened(reader: Any) -> Any:
    """One of the `tflite` package's readers, or None."""
    if reader:
        reader._tab = _QuickTable(reader._tab.Bytes, reader._tab.Pos)
    return reader


def first_set_field(reader: Any, start: int) -> int | None:
    """The number of the first field from `start` on that a quickened table stores, if any."""
    table = reader._tab
    fields = range(start, min(table.field_count, start + _MOST_UNKNOWN))
    return next((field for field in fields if table.Offset(_slot(field))), None)


def number_in(reader: Any, field: int) -> int:
    """A field of four bytes, whether the package knows it or not. 0 if it is absent."""
    table = reader._tab
    place = table.Offset(_slot(field))
    return _NUMBER.unpack_from(table.Bytes, table.Pos + place)[0] if place else 0


def has_elements(reader: Any, field: int) -> bool:
    place = reader._tab.Offset(_slot(field))
    return bool(place and reader._tab.VectorLen(place))


def place_of_vector(reader: Any, field: int) -> int:
    """Where its first element is in the file."""
    return int(reader._tab.Vector(reader._tab.Offset(_slot(field))))


def _slot(field: int) -> int:
    return 4 + 2 * field


class _QuickTable(Table):  # type: ignore[misc]
    """Finds its list of slots once, where the library's does so for each field."""

    def __init__(self, content: bytes, place: int) -> None:
        super().__init__(content, place)
        self._slots = place - _DISTANCE.unpack_from(content, place)[0]
        if self._slots < 0:  # which `struct` would count from the end
            raise ValueError("the table's slots lie before the file")
        (self._slot_bytes,) = _SLOT.unpack_from(content, self._slots)
        self.field_count = self._slot_bytes // 2 - 2

    def Offset(self, slot: int) -> int:  # noqa: N802
        return (
            _SLOT.unpack_from(self.Bytes, self._slots + slot)[0] if slot < self._slot_bytes else 0
        )
