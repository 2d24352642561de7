"""Reads cues that are several patterns each."""

import math
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engram import _wire
from engram._containers import Entries, as_array, entries_of
from engram._errors import invalid_entry, invalid_field
from engram._patterns import Pattern, Patterns, bytes_for
from engram._types import MemorySpec


def of_one_cue(cue: Any, variants: int | None) -> Any:
    """The batch that holds one cue. With `variants`, the cue is a batch of them."""
    if not variants:
        return [cue]
    cue = rereadable(cue)
    if isinstance(cue, str | bytes | bytearray | int | np.integer | Pattern):
        cue = [cue]
    elif variants == 1 and len(cue) != 1:  # the bits of the one variant
        return [cue]
    if len(cue) != variants:
        raise invalid_field("variants", f"is {variants}, but the cue has {len(cue)}")
    return cue


def rereadable(batch: Any) -> Any:
    """Some iterables can be read only once."""
    return list(batch) if isinstance(batch, Iterable) and not isinstance(batch, Sized) else batch


def flatten(
    sides: Mapping[str, Any], spec: MemorySpec, variants: int | None
) -> tuple[dict[str, Any], int | None]:
    """The sides whose entries are several patterns each, as rows of patterns, and how many."""
    flat: dict[str, Any] = {}
    asked = variants
    for field, side in sides.items():
        width = spec.value_bits if field == "values" else spec.key_bits
        if isinstance(side, Patterns) or not width:
            continue
        entries = entries_of(side, field)
        if isinstance(entries, np.ndarray) and entries.dtype.kind not in "OU":
            if not _has_variants(entries, width, asked, field):
                continue
            cues, found, *pattern = entries.shape
            flat[field] = entries.reshape(cues * found, *pattern)
        elif len(entries) and _lists_variants(entries, width, asked, field):
            flat[field], found = _chain(entries, field)
        else:
            continue
        if variants not in (None, found):
            raise invalid_field("variants", f"is {variants}, but {field} has {found} for each cue")
        variants = found
    return flat, variants


def _lists_variants(entries: Entries, width: int, asked: int | None, field: str) -> bool:
    """`_has_variants` for a batch that is not one array of numbers."""
    first = entries[0]
    if isinstance(first, Patterns):
        return True
    if isinstance(first, list | tuple) and first:
        if isinstance(first[0], str | bytes | bytearray | Pattern):
            return True
        if isinstance(first[0], int):
            # Small numbers might be the bytes of one pattern.
            return len(first) == asked and asked not in (1, width) and max(first) > 255
    elif not hasattr(first, "__array__"):
        return False
    try:
        array = as_array(first)
    except ValueError:  # rows of different lengths
        return False
    if array.dtype.kind in "OU" and array.ndim == 1:
        return len(array) > 1 and isinstance(array[0], str | bytes)
    # Only their values tell packed variants from pictures, so any entry may settle it.
    telling = entries if array.dtype == np.uint8 and array.size == width else [array]
    return any(_has_variants(as_array(entry)[None], width, asked, field) for entry in telling)


def _chain(cues: Entries, field: str) -> tuple[list[Any], int]:
    patterns: list[Any] = []
    found = 0
    for at, cue in enumerate(cues):
        variants = cue if isinstance(cue, Patterns) else entries_of(cue, f"{field}[{at}]")
        if at and len(variants) != found:
            reason = f"every cue needs as many variants as the first, {found}, not {len(variants)}"
            raise invalid_entry(field, at, reason)
        found = len(variants)
        patterns.extend(variants)
    return patterns, found


def _has_numbers_as_variants(
    table: NDArray[Any], width: int, asked: int | None, field: str
) -> bool:
    found = table.shape[1]
    if table.dtype.kind not in "iu" or 8 * table.itemsize != width or found < 2:
        return False
    if found == width:  # a row of bits, if it can be
        return found == asked and bool(table.max(initial=0) > 1 or table.min(initial=0) < -1)
    if asked is None:
        raise invalid_field(
            field,
            f"each cue is {found} numbers of type {table.dtype}; if they are its variants, give "
            f"variants={found}, and if they are its bytes, give them as uint8",
        )
    return True


def _has_variants(array: NDArray[Any], width: int, asked: int | None, field: str) -> bool:
    if array.ndim < 3:
        return array.ndim == 2 and _has_numbers_as_variants(array, width, asked, field)
    found, elements = array.shape[1], math.prod(array.shape[2:])
    if elements != width and (array.dtype != np.uint8 or elements != bytes_for(width)):
        return False
    if found == asked:
        return True
    # One variant is just a pattern. Eight packed ones have as many elements as a picture of one
    # pattern, which they are if each is 0 or 1.
    return found > 1 and not (found * elements == width and array.max(initial=0) <= 1)


def per_cue(variants: int | None, patterns: int) -> int:
    """How many of a batch of `patterns` are one cue."""
    if variants is None:
        return 1
    if not 1 <= variants <= _wire.MAX_VARIANTS:
        raise invalid_field("variants", f"is {variants}, but must be 1 to {_wire.MAX_VARIANTS}")
    if patterns % variants:
        given = "1 pattern" if patterns == 1 else f"{patterns} patterns"
        raise invalid_field("variants", f"is {variants}, which does not divide the {given} given")
    return int(variants)


def turns(shifts: int | None) -> int:
    """At how many shifts the server tries each pattern."""
    return 2 * (shifts or 0) + 1
