"""Reads the containers that a batch comes in: iterables, mappings, arrays and data frames."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engram._errors import invalid_entry

Entries: TypeAlias = list[Any] | NDArray[Any]


def as_array(source: Any) -> NDArray[Any]:
    """pandas' markers for a missing object become None."""
    array: NDArray[Any] = np.asanyarray(source)
    if array.dtype == object and hasattr(source, "isna"):
        array = np.where(source.isna(), np.array(None), array)
    return array


def entries_of(container: Any, field: str) -> Entries:
    """What converts to an array is not iterated, since a data frame would give its columns."""
    if not isinstance(container, str | bytes | bytearray | memoryview):
        if not hasattr(container, "__array__"):
            return list(container)
        array = as_array(container)
        if array.dtype.kind == "S":
            raise TypeError(f"{field}: NumPy's byte strings lose trailing zeros; give a list")
        if array.ndim:
            return array
    raise TypeError(f"{field}: expected a list, not one {type(container).__name__}")


def rows(container: Any, field: str) -> list[Any]:
    entries = entries_of(container, field)
    return entries if isinstance(entries, list) else list(entries.tolist())


def cells(container: Any, field: str) -> list[Any]:
    """As `rows`, but a table of one column gives that column."""
    entries = entries_of(container, field)
    if isinstance(entries, list):
        return entries
    return rows(entries[:, 0] if entries.shape[1:] == (1,) else entries, field)


def tags_of(tags: Any, field: str) -> list[str]:
    if isinstance(tags, Mapping):
        raise TypeError(f'{field}: expected a list such as ["colour=red"], not a mapping')
    labels = rows(tags, field)
    if not all(isinstance(label, str) for label in labels):
        raise TypeError(f"{field}: each must be a str")
    return labels


def line_up(columns: Mapping[str, Any]) -> tuple[dict[str, Any], list[Any] | None]:
    """Gives the columns of a batch, in which one position is one item, and any ids that it has.

    The ids are the column "ids", or the keys of a mapping that comes first. Every mapping is
    replaced by its entries for those ids.
    """
    for field, column in columns.items():
        if isinstance(column, set | frozenset) and len(column) > 1 and len(columns) > 1:
            others = " and ".join(other for other in columns if other != field)
            raise TypeError(f"{field}: a set has no order to pair it with {others}; give a list")
    lined_up = dict(columns)
    first_field, first = next(iter(columns.items()))
    if isinstance(columns.get("ids"), Mapping):
        raise TypeError("ids: expected a list, not a mapping")
    ids = cells(lined_up.pop("ids"), "ids") if "ids" in columns else None
    if isinstance(first, Mapping):
        if ids is not None:
            raise TypeError(f"ids: {first_field} is a mapping, whose keys are the ids already")
        ids = list(first)
        for field, column in lined_up.items():
            if hasattr(column, "iloc"):
                raise TypeError(
                    f"{field}: pandas' rows could go with {first_field} by position or by index; "
                    "give .to_list() or .to_dict()"
                )
    for field, column in lined_up.items():
        if isinstance(column, Mapping):
            if ids is None:
                raise TypeError(f"{field}: a mapping is read by id, but {first_field} has no ids")
            lined_up[field] = [_look_up(column, id, field, at) for at, id in enumerate(ids)]
    return lined_up, ids


def _look_up(column: Mapping[Any, Any], id: object, field: str, position: int) -> Any:
    try:
        return column[id]
    except KeyError:
        raise invalid_entry(field, position, f"the mapping lacks the id {id!r}") from None
