"""Turns what users pass into columns, and columns into the fields of requests."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engram import _wire
from engram._containers import Entries, as_array, cells, entries_of
from engram._errors import InvalidArgumentError, invalid_entry
from engram._patterns import (
    Pattern,
    PatternLike,
    Patterns,
    PatternsLike,
    bytes_for,
    join,
    read_patterns,
)
from engram._types import MemorySpec

# Text goes to the server as it is.
Column: TypeAlias = Patterns | list[str]

_FORMS = "text, bytes, an integer or bits"


def columns(
    given: Mapping[str, PatternsLike], spec: MemorySpec, counted: bool = False
) -> dict[str, Column]:
    """Reads "values", and keys under any other name.

    `counted` means that something else, such as a list of ids, shows how many patterns there are.
    """
    sides = []
    for field, patterns in given.items():
        width = spec.value_bits if field == "values" else spec.key_bits
        if width == 0:
            raise InvalidArgumentError("values: the memory is auto-associative, so it has none")
        sides.append((field, _entries(patterns, width, field), width))
    if not counted and all(_could_be_one(entries, width) for _, entries, width in sides):
        field, entries, width = sides[0]
        raise InvalidArgumentError(
            f"{field}: this could be one pattern of {width} bits (or several in a row), or "
            f"{len(entries)} patterns; for bits, give a list for each pattern; for numbers, give "
            "them as text, bytes or a Patterns"
        )
    return {field: _column(entries, width, field) for field, entries, width in sides}


def _entries(patterns: PatternsLike, width: int, field: str) -> Patterns | Entries:
    """An array that this returns is one of numbers, to be read without a loop."""
    if isinstance(patterns, Patterns):
        return patterns
    entries = entries_of(patterns, field)
    if isinstance(entries, list):
        return entries
    if entries.dtype.kind in "OU":
        return cells(entries, field)
    if isinstance(patterns, np.ndarray) or entries.dtype.kind not in "iu":
        return entries
    # A column of integers holds a number for each pattern, unless they are bits or packed bytes.
    if entries.shape[1:] == (1,) and width > (8 if entries.dtype == np.uint8 else 1):
        entries = entries[:, 0]
    # pandas chooses the size of its integers, so unlike an array's it need not be the width.
    return list(entries) if entries.ndim == 1 and 8 * entries.itemsize != width else entries


def _could_be_one(entries: Patterns | Entries, width: int) -> bool:
    """Whether a batch of several patterns would also do as a single one, or as loose bits."""
    if isinstance(entries, Patterns) or len(entries) <= 1:
        return False
    if len(entries) > width:
        # The first few settle it for nearly every batch.
        return width > 1 and all(
            isinstance(entry, int | np.integer) and entry in (0, 1) for entry in entries
        )
    try:
        fits = len(entries) * np.size(entries[0]) in (width, bytes_for(width))
        return fits and bool(_from_one(entries, width))
    except (TypeError, ValueError):
        return False


def _column(entries: Patterns | Entries, width: int, field: str) -> Column:
    if isinstance(entries, Patterns):
        return _checked(entries, width, field)
    if isinstance(entries, np.ndarray):
        return _from_array(entries, width, field, entries.shape)
    kinds = set(map(type, entries))
    if kinds == {str}:
        return entries
    if kinds == {bytes} and set(map(len, entries)) == {bytes_for(width)}:
        return _checked(read_patterns(Pattern(width, b"".join(entries)), width), width, field)
    rows: list[Any] = []
    for position, entry in enumerate(entries):
        try:
            rows.append(entry if isinstance(entry, str) else _from_one(entry, width))
        except InvalidArgumentError as error:
            raise invalid_entry(field, position, str(error).partition(": ")[2]) from None
        except TypeError as error:
            raise TypeError(f"{field}[{position}]: {str(error).partition(': ')[2]}") from None
    if any(isinstance(row, str) for row in rows):
        return [row if isinstance(row, str) else str(row[0]) for row in rows]
    return join(rows, width)


def text_sizes(texts: list[str], most: int, field: str) -> NDArray[np.int64]:
    """The length of each in UTF-8."""
    try:
        if "".join(texts).isascii():
            return sizes(texts, most, field)
        return sizes([text.encode() for text in texts], most, field)
    except TypeError:
        raise TypeError(f"{field}: each must be a str") from None
    except UnicodeEncodeError as error:
        raise invalid_entry(field, texts.index(error.object), "is not UTF-8") from None


def sizes(entries: list[Any], most: int, field: str) -> NDArray[np.int64]:
    lengths = np.fromiter(map(len, entries), np.int64, len(entries))
    _refuse(lengths > most, field, f"has more than {most} bytes")
    return lengths


def row_bytes(patterns: Column, width: int) -> int:
    """The most that a pattern of the column takes, in a request or in the server."""
    text = max(map(len, patterns), default=0) if isinstance(patterns, list) else 0
    return 16 + max(text, 2 * bytes_for(width))


def packed(patterns: Patterns, rows: slice) -> _wire.Message:
    known = None if patterns.known is None else patterns.known[rows].tobytes()
    bits = patterns.bits[rows].tobytes()
    return _wire.make("PackedPatterns", width=patterns.width, bits=bits, known=known)


def plain(patterns: Column, rows: slice, width: int) -> list[dict[str, object]]:
    if isinstance(patterns, list):
        return [{"width": width, "text": text} for text in patterns[rows]]
    return [vars(patterns[row]) for row in range(len(patterns))[rows]]


def _refuse(bad: Any, field: str, reason: str) -> None:
    """`bad` has an entry, or a row of them, for each pattern."""
    if bad.any():
        raise invalid_entry(field, int(np.argwhere(bad)[0, 0]), reason)


def _checked(patterns: Patterns, width: int, field: str) -> Patterns:
    if patterns.width != width:
        raise InvalidArgumentError(
            f"{field}: has {patterns.width} bits, but the memory takes {width}"
        )
    shape = (len(patterns), bytes_for(width))
    for part in (patterns.bits, patterns.known):
        if part is None:
            continue
        if part.dtype != np.uint8 or part.shape != shape:
            raise InvalidArgumentError(
                f"{field}: expected uint8 of shape {shape}, not {part.dtype} of shape {part.shape}"
            )
        if width % 8:
            _refuse(part[:, -1] & (0xFF >> width % 8), field, "a padding bit is set")
    return patterns


def _from_one(pattern: PatternLike, width: int) -> Patterns:
    size = bytes_for(width)
    if isinstance(pattern, int | np.integer) and not isinstance(pattern, bool):
        number = int(pattern)
        if not -(1 << width - 1) <= number < 1 << width:
            raise InvalidArgumentError(f"pattern: the number does not fit in {width} bits")
        pattern = (number % (1 << width) << -width % 8).to_bytes(size)
    if isinstance(pattern, bytes | bytearray):
        pattern = Pattern(width, bytes(pattern))
    if not isinstance(pattern, Pattern):
        array = as_array(pattern)
        if array.dtype == object:
            if not array.ndim:
                raise TypeError(f"pattern: expected {_FORMS}, not {type(pattern).__name__}")
            # Such is a row of mixed types, or one with None for its unknown bits.
            with suppress(TypeError, ValueError, OverflowError):
                array = array.astype(float)
        return _from_array(array.reshape(1, -1), width, "pattern", array.shape)
    if pattern.width == width and (
        len(pattern.bits) != size or len(pattern.known) not in (0, size)
    ):
        raise InvalidArgumentError(
            f"pattern: has {len(pattern.bits)} bytes, but {width} bits take {size}"
        )
    return _checked(read_patterns(pattern, pattern.width), width, "pattern")


def _from_array(array: NDArray[Any], width: int, field: str, shape: tuple[int, ...]) -> Patterns:
    """`shape` is the one that the caller gave."""
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{field}: expected {_FORMS}, not {array.dtype}")
    if array.ndim and not len(array):
        return join([], width)
    hidden = getattr(array, "mask", np.False_)
    values = np.asarray(array)
    elements = values[0].size if values.ndim > 1 else None
    if elements == width and not (width == 1 and values.dtype == np.uint8 and values.max() == 128):
        return _from_bits(values.reshape(-1, width), hidden, field)
    if hidden.any():
        raise InvalidArgumentError(f"{field}: a masked array needs one element a bit")
    if values.ndim == 1 and values.dtype.kind in "iu" and 8 * values.itemsize == width:
        big_endian = np.ascontiguousarray(values, values.dtype.newbyteorder(">"))
        return Patterns(width, big_endian.view(np.uint8).reshape(len(values), -1))
    if values.dtype == np.uint8 and elements == bytes_for(width):
        return _checked(Patterns(width, values.reshape(len(values), -1)), width, field)
    raise InvalidArgumentError(
        f"{field}: got {values.dtype} of shape {shape}, but a pattern is a row of {width} "
        f"bits, a row of {bytes_for(width)} packed uint8, or an integer of {width} bits"
    )


def _from_bits(values: NDArray[Any], hidden: Any, field: str) -> Patterns:
    width = values.shape[1]
    unknown = hidden.reshape(values.shape) if hidden.ndim else hidden
    if values.dtype.kind == "f":
        unknown = unknown | np.isnan(values)
    ones = values if values.dtype == bool else values == 1
    if values.dtype != bool:
        # Among -1 and 1, a 0 might mean unknown, so the two codings may not mix.
        low = -1 if values.dtype.kind != "u" and ((values == -1) & ~unknown).any() else 0
        reason = f"an element is neither {low} nor 1; for the signs of numbers, give `a > 0`"
        _refuse(~(ones | (values == low) | unknown), field, reason)
    bits = np.packbits(ones, axis=1)
    if not unknown.any():
        return Patterns(width, bits)
    known = np.packbits(~unknown, axis=1)
    return Patterns(width, bits & known, known)
