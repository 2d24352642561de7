"""Reads cues that are several patterns each."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engram import _wire
from engram._errors import invalid_field
from engram._patterns import Pattern, bytes_for
from engram._types import MemorySpec


def of_one_cue(cue: Any, variants: int | None) -> Any:
    """The batch that holds one cue. With `variants`, the cue is a batch of them."""
    if not variants:
        return [cue]
    if isinstance(cue, str | bytes | bytearray | int | np.integer | Pattern):
        cue = [cue]
    elif variants == 1 and len(cue) != 1:  # the bits of the one variant
        return [cue]
    if len(cue) != variants:
        raise invalid_field("variants", f"is {variants}, but the cue has {len(cue)} entries")
    return cue


def flatten(
    sides: Mapping[str, Any], spec: MemorySpec, variants: int | None
) -> tuple[dict[str, Any], int | None]:
    """The sides of shape (cues, variants, ...) as rows of patterns, and the number of variants."""
    flat = {}
    asked = variants
    for field, side in sides.items():
        width = spec.value_bits if field == "values" else spec.key_bits
        if not isinstance(side, np.ndarray) or not _has_variants(side, width, asked):
            continue
        cues, found, *pattern = side.shape
        if variants not in (None, found):
            raise invalid_field("variants", f"is {variants}, but {field} has {found} for each cue")
        flat[field], variants = side.reshape(cues * found, *pattern), found
    return flat, variants


def _has_variants(array: NDArray[Any], width: int, asked: int | None) -> bool:
    if array.ndim < 3:
        return False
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
        reason = f"is {variants}, which does not divide the {patterns} patterns given"
        raise invalid_field("variants", reason)
    return int(variants)
