"""The answers to cues, singly and by column."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from engram._closeness import Closeness, entries_at
from engram._errors import InternalError, malformed
from engram._indexed import Indexed
from engram._items import Item, ItemReader, Items
from engram._patterns import Pattern, Patterns, bytes_for, mask_of, read_patterns
from engram._types import MemorySpec, Stop, Verdict
from engram._wire import Message, numbers, word, words

_MAY_BE_FOUND = np.isin(words("Verdict"), ["match", "ambiguous"])


@dataclass(frozen=True)
class Match:
    item: Item
    distance: int
    score: float | None = None
    """By any measure but Hamming."""
    shift: int | None = None
    """With `shifts` above 0."""
    variant: int | None = None
    """With `variants`: which of them matched best, from 0."""


@dataclass(frozen=True, eq=False)
class Step:
    """One update of one layer."""

    layer: Literal["key", "value"]
    net_inputs: NDArray[np.float64]
    state: Pattern
    energy: float


@dataclass(frozen=True)
class Result:
    """The answer to one cue. Recall fills `output`; Complete `key`, `value`, `steps` and `stop`.

    As a condition it is `found`.
    """

    verdict: Verdict
    output: Pattern | None
    key: Pattern | None
    value: Pattern | None
    matches: list[Match]
    steps: int
    stop: Stop | None
    trace: list[Step]
    revision: int
    found: bool
    """Whether the verdict is "match", or would be if no other item tied with the best."""

    def __bool__(self) -> bool:
        return self.found


@dataclass(frozen=True, eq=False)
class Results(Indexed[Result]):
    """The answers to many cues. Indexing gives a `Result`.

    The matches of cue i are the entries `offsets[i]:offsets[i + 1]` of `items`, `distances`,
    `scores`, `shifts` and `variants`. The last three are empty where they do not apply. The other
    arrays have an entry per cue. Where `has_output` is false, every bit is unknown.
    """

    verdicts: NDArray[np.str_]
    has_output: NDArray[np.bool_]
    outputs: Patterns | None
    keys: Patterns | None
    values: Patterns | None
    offsets: NDArray[np.int64]
    items: Items
    distances: NDArray[np.int64]
    steps: NDArray[np.int64]
    stops: NDArray[np.str_]
    traces: dict[int, list[Step]]
    revisions: NDArray[np.int64]
    found: NDArray[np.bool_]
    scores: NDArray[np.float64]
    shifts: NDArray[np.int64]
    variants: NDArray[np.int64]

    @property
    def best_ids(self) -> NDArray[np.object_]:
        """The id of each cue's first match, or None."""
        return self._firsts(self.items.ids, None)

    @property
    def best_distances(self) -> NDArray[np.int64]:
        """The distance of each cue's first match, or -1."""
        return self._firsts(self.distances, -1)

    @property
    def best_scores(self) -> NDArray[np.float64]:
        """The score of each cue's first match, or NaN."""
        return self._firsts(self.scores, np.nan)

    @property
    def best_shifts(self) -> NDArray[np.int64]:
        """The shift of each cue's first match, or 0."""
        return self._firsts(self.shifts, 0)

    @property
    def best_variants(self) -> NDArray[np.int64]:
        """The variant of each cue's first match, or -1."""
        return self._firsts(self.variants, -1)

    def _firsts(self, column: NDArray[Any], absent: object) -> NDArray[Any]:
        firsts = np.full(len(self), absent, column.dtype)
        if len(column):
            filled = np.diff(self.offsets) > 0
            firsts[filled] = column[self.offsets[:-1][filled]]
        return firsts

    def __bool__(self) -> bool:
        raise TypeError("a batch is neither true nor false; use found.any(), found.all() or len()")

    def __len__(self) -> int:
        return len(self.verdicts)

    def _row(self, cue: int) -> Result:
        output, key, value = (
            column[cue] if column is not None and self.has_output[cue] else None
            for column in (self.outputs, self.keys, self.values)
        )
        matches = range(self.offsets[cue], self.offsets[cue + 1])
        closeness = (self.distances, self.scores, self.shifts, self.variants)
        return Result(
            self.verdicts[cue].item(),
            output,
            key,
            value,
            [Match(self.items[at], *entries_at(at, *closeness)) for at in matches],
            int(self.steps[cue]),
            self.stops[cue].item() or None,
            self.traces.get(cue, []),
            int(self.revisions[cue]),
            bool(self.found[cue]),
        )


class _PatternColumn:
    """A row for each cue, of which those with no output stay unknown."""

    def __init__(self, cues: int, width: int) -> None:
        self._width = width
        self._bits = np.zeros((cues, bytes_for(width)), np.uint8)
        self._masks: list[tuple[Any, Patterns]] = []

    def put(self, rows: Any, message: Message) -> None:
        if message.width != self._width:
            raise InternalError("the memory was created anew with other widths; open it again")
        patterns = read_patterns(message, self._width)
        self._bits[rows] = patterns.bits
        self._masks.append((rows, patterns))

    def finish(self, whole: bool) -> Patterns:
        if whole and all(patterns.known is None for _, patterns in self._masks):
            return Patterns(self._width, self._bits)
        known = np.zeros_like(self._bits)
        for rows, patterns in self._masks:
            known[rows] = mask_of(patterns)
        return Patterns(self._width, self._bits, known)


class ResultReader:
    """Gathers the packed responses to a batch, in order."""

    def __init__(self, spec: MemorySpec, cues: int, complete: bool, has_radius: bool) -> None:
        # Release 1 does not say whether a radius applied. A server that gives scores does.
        self._has_radius = has_radius
        self._has_threshold = False
        widths = {"outputs": spec.value_bits or spec.key_bits}
        if complete:
            widths = {"keys": spec.key_bits, "values": spec.value_bits}
        self._patterns = {name: _PatternColumn(cues, bits) for name, bits in widths.items() if bits}
        self._verdicts, self._stops = np.zeros((2, cues), np.uint8)
        self._counts, self._steps, self._revisions = np.zeros((3, cues), np.int64)
        self._has_output = np.zeros(cues, bool)
        self._items = ItemReader(spec)
        self._closeness = Closeness("distances", "scores", "shifts", "variants")
        self._traces: dict[int, list[Step]] = {}

    def add(self, first: int, response: Message) -> None:
        """A result that is spread over several responses repeats all but its matches and trace."""
        packed = response.packed_results
        start = first + response.first_cue
        cues = slice(start, start + len(packed.verdicts))
        self._verdicts[cues] = numbers(packed.verdicts, np.uint8)
        self._revisions[cues] = response.revision
        self._counts[cues] += numbers(packed.match_counts, np.int64)
        self._items.add(packed.items)
        self._closeness.add(packed)
        self._has_threshold = not response.no_radius
        if packed.steps:
            self._steps[cues] = numbers(packed.steps, np.int64)
            self._stops[cues] = numbers(packed.stops, np.uint8)

        has_output = packed.has_output[:]
        if any(has_output):
            rows = cues if all(has_output) else start + np.flatnonzero(has_output)
            self._has_output[rows] = True
            for name, column in self._patterns.items():
                column.put(rows, getattr(packed, name))

        steps = map(_read_step, packed.trace)
        for cue, count in enumerate(packed.trace_counts, start):
            self._traces.setdefault(cue, []).extend(next(steps) for _ in range(count))

    def finish(self) -> Results:
        items = self._items.finish()
        closeness = self._closeness.finish(len(items))
        offsets = np.zeros(len(self._counts) + 1, np.int64)
        self._counts.cumsum(out=offsets[1:])
        if not (self._verdicts.all() and offsets[-1] == len(items)):
            raise malformed()
        whole = np.count_nonzero(self._has_output) == len(self._has_output)
        patterns = {name: column.finish(whole) for name, column in self._patterns.items()}
        return Results(
            words("Verdict").take(self._verdicts),
            self._has_output,
            patterns.get("outputs"),
            patterns.get("keys"),
            patterns.get("values"),
            offsets,
            items,
            steps=self._steps,
            stops=words("Stop").take(self._stops),
            traces=self._traces,
            revisions=self._revisions,
            found=self._found(offsets, closeness),
            **closeness,
        )

    def _found(self, offsets: NDArray[np.int64], closeness: dict[str, Any]) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = _MAY_BE_FOUND.take(self._verdicts)
        # With no limit, items tie however far away they are.
        if len(scores := closeness["scores"]):
            if not self._has_threshold:
                found[found] = scores[offsets[:-1][found]] == 1
        elif not self._has_radius:
            found[found] = closeness["distances"][offsets[:-1][found]] == 0
        return found


def _read_step(step: Message) -> Step:
    state = Pattern(step.state.width, step.state.bits, step.state.known)
    return Step(word("Layer", step.layer), numbers(step.net_inputs, float), state, step.energy)
