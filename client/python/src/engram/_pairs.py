"""The pairs and the groups of a memory."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engram import _options, _wire
from engram._closeness import Closeness, entries_at
from engram._connection import Connection
from engram._errors import malformed
from engram._indexed import Indexed
from engram._items import objects
from engram._types import MemorySpec, PairOptions
from engram._wire import Message

Progress: TypeAlias = Callable[[int, int], object]
"""Is told how many of how many items are done. An exception from it cancels the call."""


@dataclass(frozen=True)
class Pair:
    """The ids of two items, of which the younger, `b`, as a cue matches the older, `a`."""

    a: str
    b: str
    distance: int
    score: float | None = None
    shift: int | None = None


@dataclass(frozen=True, eq=False)
class Pairs(Indexed[Pair]):
    """Many pairs. Each column has an entry per pair, or is empty where it does not apply."""

    a: NDArray[np.object_]
    b: NDArray[np.object_]
    distances: NDArray[np.int64]
    scores: NDArray[np.float64]
    shifts: NDArray[np.int64]
    revision: int

    def __len__(self) -> int:
        return len(self.a)

    def _row(self, index: int) -> Pair:
        closeness = entries_at(index, self.distances, self.scores, self.shifts)
        return Pair(self.a[index], self.b[index], *closeness)


@dataclass(frozen=True, eq=False)
class Groups(Indexed[list[str]]):
    """Many groups. Indexing gives one, oldest item first: `ids[offsets[i]:offsets[i + 1]]`."""

    ids: NDArray[np.object_]
    offsets: NDArray[np.int64]
    revision: int

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _row(self, index: int) -> list[str]:
        ids: list[str] = self.ids[self.offsets[index] : self.offsets[index + 1]].tolist()
        return ids


def download(
    connection: Connection,
    method: str,
    spec: MemorySpec,
    options: Mapping[str, Any],
    progress: Progress | None,
) -> "closing[Generator[Message, None, None]]":
    """The responses to Pairs or Groups. Leaving the context cancels the call."""
    request = _wire.make(
        f"{method}Request", memory=spec.name, options=_options.message(options, PairOptions)
    )

    def responses() -> Generator[Message, None, None]:
        with closing(connection.download(method, request)) as stream:
            revision = None
            for response in stream:
                if revision not in (None, response.revision):
                    raise malformed()
                revision = response.revision
                yield response
                if progress is not None:
                    progress(response.done, response.total)
        if response.done != response.total:
            raise malformed()

    return closing(responses())


def read_pairs(responses: Iterable[Message]) -> Pairs:
    """Needs at least one response."""
    a: list[str] = []
    b: list[str] = []
    closeness = Closeness("distances", "scores", "shifts")
    # An item may be in many pairs, which then share one string for its id.
    ids: dict[str, str] = {}
    for response in responses:
        for column, part in (a, response.a[:]), (b, response.b[:]):
            column.extend(map(ids.setdefault, part, part))
        closeness.add(response)
    if len(a) != len(b):
        raise malformed()
    return Pairs(objects(a), objects(b), **closeness.finish(len(a)), revision=response.revision)


def read_groups(responses: Iterable[Message]) -> Iterator[Groups]:
    """For each response, the groups that end in it."""
    ids: list[str] = []
    sizes: list[int] = []
    for response in responses:
        ids += response.ids[:]
        sizes += response.sizes[:]
        offsets = np.cumsum([0, *sizes], dtype=np.int64)
        offsets = offsets[offsets <= len(ids)]
        yield Groups(objects(ids[: offsets[-1]]), offsets, response.revision)
        del ids[: offsets[-1]], sizes[: len(offsets) - 1]
    if ids or sizes:
        raise malformed()


def join_groups(parts: Sequence[Groups]) -> Groups:
    offsets = np.concatenate([[0], *(part.sizes for part in parts)]).cumsum(dtype=np.int64)
    return Groups(np.concatenate([part.ids for part in parts]), offsets, parts[0].revision)
