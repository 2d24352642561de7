"""Items and receipts, singly and by column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engram._indexed import Indexed
from engram._patterns import Pattern, Patterns, join, read_patterns
from engram._types import Fate, Load, MemorySpec
from engram._wire import Message


@dataclass(frozen=True)
class Item:
    id: str
    key: Pattern
    value: Pattern | None
    payload: bytes
    tags: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Items(Indexed[Item]):
    """Many items. Each column has an entry per item."""

    ids: NDArray[np.object_]
    keys: Patterns
    values: Patterns | None
    payloads: list[bytes]
    tags: list[tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.ids)

    def _row(self, index: int) -> Item:
        value = None if self.values is None else self.values[index]
        return Item(
            self.ids[index], self.keys[index], value, self.payloads[index], self.tags[index]
        )


@dataclass(frozen=True)
class Receipt:
    """What a store did with one item."""

    id: str
    fate: Fate
    blocking_id: str | None
    """If it was skipped, the item that stood in its way."""


@dataclass(frozen=True, eq=False)
class Receipts(Indexed[Receipt]):
    """What a store did with many items. Each column has an entry per item."""

    ids: NDArray[np.object_]
    fates: NDArray[np.str_]
    blocking_ids: NDArray[np.object_]
    """Empty strings, but for the items that were skipped."""
    revision: int
    """The first that holds the whole batch; 0 if that was empty."""
    load: Load | None

    def __len__(self) -> int:
        return len(self.ids)

    def _row(self, index: int) -> Receipt:
        return Receipt(self.ids[index], self.fates[index].item(), self.blocking_ids[index] or None)


def objects(entries: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(entries, object, len(entries))


class ItemReader:
    """Gathers the PackedItems of several responses."""

    def __init__(self, spec: MemorySpec) -> None:
        self._spec = spec
        self._ids: list[str] = []
        self._keys: list[Patterns] = []
        self._values: list[Patterns] = []
        self._payloads: list[bytes] = []
        self._tags: list[tuple[str, ...]] = []

    def add(self, packed: Message) -> "ItemReader":
        count = len(packed.ids)
        if count:
            self._ids += packed.ids[:]
            self._keys.append(read_patterns(packed.keys, packed.keys.width))
            if packed.values.width:
                self._values.append(read_patterns(packed.values, packed.values.width))
            self._payloads += packed.payloads[:] or [b""] * count
            self._tags += [tuple(entry.tags) for entry in packed.tags] or [()] * count
        return self

    def finish(self) -> Items:
        # The memory may have been created anew since its spec was read, so the widths sent win.
        keys = _joined(self._keys, self._spec.key_bits)
        hetero = self._values if self._ids else self._spec.value_bits
        values = _joined(self._values, self._spec.value_bits) if hetero else None
        return Items(objects(self._ids), keys, values, self._payloads, self._tags)


def _joined(parts: Sequence[Patterns], usual_width: int) -> Patterns:
    return join(parts, parts[0].width if parts else usual_width)
