"""The columns that say how close matches or pairs are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engram._errors import malformed
from engram._wire import Message, numbers

# Each column as it is where it does not apply.
_EMPTY: dict[str, NDArray[Any]] = {
    "distances": np.empty(0, np.int64),
    "scores": np.empty(0, np.float64),
    "shifts": np.empty(0, np.int64),
    "variants": np.empty(0, np.int64),
}


def entries_at(index: int, *columns: NDArray[Any]) -> list[Any]:
    """The entry of each column as a plain number, or None where it does not apply."""
    return [column.item(index) if column.size else None for column in columns]


class Closeness:
    """Gathers the named columns from several responses."""

    def __init__(self, *names: str) -> None:
        self._names = names
        self._parts: dict[str, list[NDArray[Any]]] = {}

    def add(self, message: Message) -> None:
        for name in self._names:
            if column := getattr(message, name):
                self._parts.setdefault(name, []).append(numbers(column, _EMPTY[name].dtype))

    def finish(self, count: int) -> dict[str, Any]:
        columns = {name: _EMPTY[name] for name in self._names}
        for name, parts in self._parts.items():
            columns[name] = parts[0] if len(parts) == 1 else np.concatenate(parts)
            if len(columns[name]) != count:
                raise malformed()
        if len(columns["distances"]) != count:
            raise malformed()
        return columns
