"""Store, for a batch of any size."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from engram import _containers, _inputs, _variants, _wire
from engram._connection import Connection, Pace
from engram._errors import EngramError, InvalidArgumentError, invalid_entry, place_in_batch
from engram._items import Receipts, objects
from engram._patterns import Patterns, PatternsLike, bytes_for
from engram._types import MemorySpec, read_load
from engram._wire import Message

Payloads: TypeAlias = Iterable[bytes] | Mapping[str, bytes]
TagSets: TypeAlias = Iterable[Iterable[str]] | Mapping[str, Iterable[str]]

_MOST_ITEMS = 32768
# If items may be skipped, each costs a search, which may be slow. Until the server's speed is
# known, a request then holds this many keys and bytes of keys, with each shift counted.
_FIRST_SEARCHES = 4096
_FIRST_SEARCH_BYTES = 4 << 20
_REQUEST_BYTES = 16 << 20


def _tag_set(tags: Iterable[str], position: int) -> list[str]:
    labels = _containers.tags_of(tags, f"tags[{position}]")
    try:
        sizes = [len(label.encode()) for label in labels]
    except UnicodeEncodeError:
        raise invalid_entry("tags", position, "a tag is not UTF-8") from None
    if len(labels) > _wire.MAX_TAGS or not all(0 < size <= _wire.MAX_TAG_BYTES for size in sizes):
        limit = f"{_wire.MAX_TAGS} tags of 1 to {_wire.MAX_TAG_BYTES} bytes"
        raise invalid_entry("tags", position, f"an item has at most {limit}")
    return labels


class Batch:
    """The columns of some items, checked as far as can be done without parsing text."""

    def __init__(
        self,
        spec: MemorySpec,
        keys: PatternsLike,
        values: PatternsLike | None,
        ids: Iterable[str] | None,
        payloads: Payloads | None,
        tags: TagSets | None,
    ) -> None:
        self.spec = spec
        self._widths = {"keys": spec.key_bits, "values": spec.value_bits}
        optional = {"values": values, "ids": ids, "payloads": payloads, "tags": tags}
        given, ids = _containers.line_up(
            {"keys": keys} | {name: c for name, c in optional.items() if c is not None}
        )
        self._details: dict[str, list[Any]] = {} if ids is None else {"ids": ids}
        if payloads is not None:
            self._details["payloads"] = _containers.cells(given.pop("payloads"), "payloads")
        if tags is not None:
            self._details["tags"] = _containers.rows(given.pop("tags"), "tags")
        self._patterns = _inputs.columns(given, spec, counted=bool(self._details))
        self.count = len(self._patterns["keys"])
        for name, entries in (*self._patterns.items(), *self._details.items()):
            if (count := len(entries)) != self.count:
                raise InvalidArgumentError(
                    f"{name}: has {count} entries, but keys has {self.count}"
                )

        self.id_bytes = np.zeros(self.count, np.int64)
        if ids is not None:
            self.id_bytes = _inputs.text_sizes(self._details["ids"], _wire.MAX_ID_BYTES, "ids")
        self.item_bytes = self.id_bytes + 16
        for name, column in self._patterns.items():
            self.item_bytes += _inputs.row_bytes(column, self._widths[name])
        if payloads is not None:
            if not all(
                issubclass(kind, bytes) for kind in set(map(type, self._details["payloads"]))
            ):
                raise TypeError("payloads: each must be bytes")
            most = _wire.MAX_PAYLOAD_BYTES
            self.item_bytes += _inputs.sizes(self._details["payloads"], most, "payloads")
        if tags is not None:
            sets = [_tag_set(entry, at) for at, entry in enumerate(self._details["tags"])]
            self._details["tags"] = sets
            sizes = (len("".join(labels).encode()) + 3 * len(labels) for labels in sets)
            self.item_bytes += np.fromiter(sizes, np.int64, self.count)

    def check_ids(self) -> None:
        """Refuses two different items with one id, which the server sees only within a request."""
        ids = self._details.get("ids", [])
        if len(set(ids)) == len(ids):
            return
        firsts: dict[str, int] = {}
        for at, id in enumerate(ids):
            first = firsts.setdefault(id, at)
            if id and first != at and self._content(first) != self._content(at):
                reason = f"id: {id!r} is also the id of items[{first}], a different item"
                raise invalid_entry("items", at, reason)

    def _content(self, at: int) -> list[object]:
        details = (set(c[at]) if name == "tags" else c[at] for name, c in self._details.items())
        return [*(column[at] for column in self._patterns.values()), *details]

    def fields(self, rows: slice) -> dict[str, object]:
        """Those of a StoreRequest: the packed form, unless there is text."""
        columns: dict[str, Any] = {name: entries[rows] for name, entries in self._details.items()}
        packed = {name: c for name, c in self._patterns.items() if isinstance(c, Patterns)}
        if len(packed) == len(self._patterns):
            columns |= {name: _inputs.packed(column, rows) for name, column in packed.items()}
            columns["tags"] = [{"tags": labels} for labels in columns.get("tags", ())]
            return {"packed_items": columns}
        for name, column in self._patterns.items():
            columns[name] = _inputs.plain(column, rows, self._widths[name])
        names = [name if name == "tags" else name.removesuffix("s") for name in columns]
        rows_of_fields = zip(*columns.values(), strict=True)
        return {"items": [dict(zip(names, row, strict=True)) for row in rows_of_fields]}


def store(connection: Connection, batch: Batch, **unless: float | None) -> Receipts:
    """`unless` holds the fields of the request that let it skip an item."""
    searching = any(limit is not None for limit in unless.values())
    # The server refuses a request whose reply might not fit.
    reply_bytes = np.where(batch.id_bytes, batch.id_bytes, _wire.HASH_ID_BYTES) + 8
    reply_bytes += searching * (_wire.MAX_ID_BYTES + 5)
    budgets = [
        (np.append(0, sizes.cumsum()), room)
        for sizes, room in (
            (batch.item_bytes, _REQUEST_BYTES),
            (reply_bytes, _wire.MAX_REPLY_BYTES),
        )
    ]
    first_size = _MOST_ITEMS
    if searching:
        searches = min(_FIRST_SEARCHES, _FIRST_SEARCH_BYTES // bytes_for(batch.spec.key_bits))
        first_size = searches // _variants.turns(batch.spec.shifts)
    pace = Pace(first_size, _MOST_ITEMS, connection.timeout)
    ids: list[str] = []
    blocking_ids: list[str] = []
    fates = np.zeros(batch.count, np.uint8)
    response: Message = _wire.make("StoreResponse")
    while (first := len(ids)) < batch.count:
        fitting = (int(sums.searchsorted(sums[first] + room, "right")) for sums, room in budgets)
        end = max(first + 1, min(first + pace.size, min(fitting) - 1))
        if first == 0 and end < batch.count:
            batch.check_ids()
        started = time.monotonic()
        try:
            fields = batch.fields(slice(first, end))
            request = _wire.make("StoreRequest", memory=batch.spec.name, **unless, **fields)
            response = connection.write("Store", request, end - first)
        except EngramError as error:
            place_in_batch(error, first)
            error.acknowledged = first
            raise
        pace.adapt(end - first, started)
        fates[first:end] = _wire.numbers(response.fates, np.uint8)
        ids += response.ids[:]
        blocking_ids += response.blocking_ids[:] or [""] * (end - first)
    return Receipts(
        objects(ids),
        _wire.words("Fate").take(fates),
        objects(blocking_ids),
        response.revision,
        read_load(response),
    )
