"""The calls on one memory."""

from collections.abc import Generator, Iterable, Iterator
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from engram import _containers, _inputs, _pairs, _query, _store, _wire
from engram._connection import Connection
from engram._errors import EngramError, InvalidArgumentError, malformed, place_in_batch
from engram._items import Item, ItemReader, Items, Receipt, Receipts
from engram._pairs import Groups, Pairs, Progress
from engram._patterns import PatternLike, PatternsLike
from engram._results import Result, Results
from engram._types import (
    CompleteOptions,
    MemoryInfo,
    MemorySpec,
    PairOptions,
    RecallOptions,
    read_info,
)


def describe(connection: Connection, name: str, measure: bool, allow_stale: bool) -> MemoryInfo:
    request = _wire.make("GetMemoryRequest", memory=name, measure=measure, allow_stale=allow_stale)
    return read_info(connection.read("GetMemory", request).memory)


def _one(entry: Any) -> list[Any] | None:
    return None if entry is None else [entry]


def _sides(keys: Any, values: Any) -> dict[str, Any]:
    given = {"keys": keys, "values": values}
    sides = {name: side for name, side in given.items() if side is not None}
    if not sides:
        raise InvalidArgumentError("give a key, a value, or both")
    return sides


def _ids(ids: Iterable[str]) -> list[str]:
    entries = _containers.cells(ids, "ids")
    _inputs.text_sizes(entries, _wire.MAX_ID_BYTES, "ids")
    return entries


class Memory:
    """A handle to a memory, from `Client.memory` or `Client.create_memory`. It is thread-safe.

    The `_many` calls take a batch of any size and deliver all of it, in input order.
    """

    def __init__(self, connection: Connection, spec: MemorySpec) -> None:
        self._connection = connection
        self.spec = spec

    def __repr__(self) -> str:
        return f"<Memory {self.spec.name!r} at {self._connection.link.name}>"

    def info(self, *, measure: bool = False, allow_stale: bool = False) -> MemoryInfo:
        """With `measure`, a network is run on a sample of its items to fill `load.recalled`."""
        return describe(self._connection, self.spec.name, measure, allow_stale)

    def store(
        self,
        key: PatternLike,
        value: PatternLike | None = None,
        *,
        id: str | None = None,
        payload: bytes | None = None,
        tags: Iterable[str] | None = None,
        unless_within: int | None = None,
        unless_similar: float | None = None,
    ) -> Receipt:
        """Stores an item, unless a stored key is within `unless_within` or scores `unless_similar`.

        A given id replaces the item that has it. With none, the id is the hash of the content.
        """
        batch = _store.Batch(self.spec, [key], _one(value), _one(id), _one(payload), _one(tags))
        return _store.store(
            self._connection, batch, unless_within=unless_within, unless_similar=unless_similar
        )[0]

    def store_many(
        self,
        keys: PatternsLike,
        values: PatternsLike | None = None,
        *,
        ids: Iterable[str] | None = None,
        payloads: _store.Payloads | None = None,
        tags: _store.TagSets | None = None,
        unless_within: int | None = None,
        unless_similar: float | None = None,
    ) -> Receipts:
        """Up to 4,096 items and 4 MiB are atomic. An error says how far a larger batch got.

        If items may be skipped, each counts once for each shift at which it is tried.
        A mapping of keys gives the ids too. Any other mapping is read by id.
        """
        batch = _store.Batch(self.spec, keys, values, ids, payloads, tags)
        return _store.store(
            self._connection, batch, unless_within=unless_within, unless_similar=unless_similar
        )

    def recall(self, cue: PatternLike | PatternsLike, **options: Unpack[RecallOptions]) -> Result:
        """What goes with this cue? The output is a value, or a key if the memory has none.

        With `variants`, the cue is a batch of that many patterns.
        """
        cues = {"cues": cue}
        return _query.ask(self._connection, self.spec, "Recall", cues, options, one_cue=True)[0]

    def recall_many(self, cues: PatternsLike, **options: Unpack[RecallOptions]) -> Results:
        """An array of shape (cues, variants, bits), or a list of its rows, sets `variants`."""
        return _query.ask(self._connection, self.spec, "Recall", {"cues": cues}, options)

    def complete(
        self,
        key: PatternLike | PatternsLike | None = None,
        value: PatternLike | PatternsLike | None = None,
        **options: Unpack[CompleteOptions],
    ) -> Result:
        """What is the whole pattern, given part of the key, part of the value, or both?"""
        sides = _sides(key, value)
        return _query.ask(self._connection, self.spec, "Complete", sides, options, one_cue=True)[0]

    def complete_many(
        self,
        keys: PatternsLike | None = None,
        values: PatternsLike | None = None,
        **options: Unpack[CompleteOptions],
    ) -> Results:
        return _query.ask(self._connection, self.spec, "Complete", _sides(keys, values), options)

    def pairs(self, *, progress: Progress | None = None, **options: Unpack[PairOptions]) -> Pairs:
        """Every pair of one revision, in the order of their younger items.

        `progress(done, total)` is called as the items are compared. An exception cancels the call.
        """
        with _pairs.download(self._connection, "Pairs", self.spec, options, progress) as responses:
            return _pairs.read_pairs(responses)

    def stream_pairs(
        self, *, progress: Progress | None = None, **options: Unpack[PairOptions]
    ) -> Generator[Pairs, None, None]:
        """The same, some thousands at a time. Closing the generator cancels the call."""
        with _pairs.download(self._connection, "Pairs", self.spec, options, progress) as responses:
            yield from filter(len, (_pairs.read_pairs([response]) for response in responses))

    def groups(self, *, progress: Progress | None = None, **options: Unpack[PairOptions]) -> Groups:
        """The sets of items that chains of pairs join, in the order of their oldest items."""
        with _pairs.download(self._connection, "Groups", self.spec, options, progress) as responses:
            return _pairs.join_groups(list(_pairs.read_groups(responses)))

    def stream_groups(
        self, *, progress: Progress | None = None, **options: Unpack[PairOptions]
    ) -> Generator[Groups, None, None]:
        """The same, some whole groups at a time. Closing the generator cancels the call."""
        with _pairs.download(self._connection, "Groups", self.spec, options, progress) as responses:
            yield from filter(len, _pairs.read_groups(responses))

    def get(self, id: str, *, allow_stale: bool = False) -> Item | None:
        return self.get_many([id], allow_stale=allow_stale)[0]

    def get_many(self, ids: Iterable[str], *, allow_stale: bool = False) -> list[Item | None]:
        wanted = _ids(ids)
        items: list[Item | None] = []
        most = _wire.MAX_BATCH
        while (first := len(items)) < len(wanted):
            request = self._request(
                "GetItems",
                ids=wanted[first : first + most],
                form=_wire.PACKED,
                allow_stale=allow_stale,
            )
            response = self._connection.read("GetItems", request)
            if not response.found:
                raise malformed()
            found = iter(ItemReader(self.spec).add(response.packed_items).finish())
            items += [next(found) if flag else None for flag in response.found]
            # A reply may stop short. The next request is sized by it, so few ids are sent twice.
            most = min(_wire.MAX_BATCH, 2 * len(response.found))
        return items

    def delete(self, id: str) -> bool:
        """Whether an item had that id."""
        return bool(self.delete_many([id])[0])

    def delete_many(self, ids: Iterable[str]) -> NDArray[np.bool_]:
        """Whether an item was deleted for each id. Up to 65,536 are atomic."""
        wanted = _ids(ids)
        deleted = np.zeros(len(wanted), bool)
        for first in range(0, len(wanted), _wire.MAX_BATCH):
            rows = slice(first, first + _wire.MAX_BATCH)
            request = self._request("DeleteItems", ids=wanted[rows])
            try:
                response = self._connection.write("DeleteItems", request, len(request.ids))
            except EngramError as error:
                place_in_batch(error, first)
                error.acknowledged = first
                raise
            deleted[rows] = _wire.numbers(response.deleted, bool)
        return deleted

    def export(self, *, allow_stale: bool = False) -> Iterator[Items]:
        """Every item of one revision, oldest first, a few thousand at a time."""
        request = self._request("ExportItems", form=_wire.PACKED, allow_stale=allow_stale)
        for response in self._connection.download("ExportItems", request):
            if items := ItemReader(self.spec).add(response.packed_items).finish():
                yield items

    def weights(self, *, allow_stale: bool = False) -> NDArray[np.float64]:
        """The weight matrix of one revision, with a row per key bit."""
        request = self._request("StreamWeights", allow_stale=allow_stale)
        runs: list[NDArray[np.float64]] = []
        for response in self._connection.download("StreamWeights", request):
            runs.append(_wire.numbers(response.weights, np.float64))
        weights: NDArray[np.float64] = np.concatenate(runs)
        return weights.reshape(response.rows, response.columns)

    def _request(self, method: str, **fields: object) -> _wire.Message:
        return _wire.make(f"{method}Request", memory=self.spec.name, **fields)
