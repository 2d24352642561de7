"""Recall and Complete, for a batch of any size."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from engram import _containers, _inputs, _options, _variants, _wire
from engram._connection import Connection, Pace
from engram._errors import EngramError, InvalidArgumentError, place_in_batch
from engram._results import ResultReader, Results
from engram._types import CompleteOptions, MemorySpec
from engram._wire import Message

_FIRST_PATTERNS = 256
_MOST_PATTERNS = 8192
_REQUEST_BYTES = 20 << 20
# One request for the server to work on, one to have ready, and one on its way.
_DEPTH = 3


def ask(
    connection: Connection,
    spec: MemorySpec,
    method: str,
    given: Mapping[str, Any],
    given_options: Mapping[str, Any],
    one_cue: bool = False,
) -> Results:
    """`given` holds the caller's "cues", or its "keys", its "values" or both."""
    options = _options.message(given_options, CompleteOptions)
    variants = options.variants if options.HasField("variants") else None
    if one_cue:
        given = {field: _variants.of_one_cue(side, variants) for field, side in given.items()}
    lined_up, ids = _containers.line_up(given)
    flattened: dict[str, Any] = {}
    if not one_cue:
        lined_up = {field: _variants.rereadable(side) for field, side in lined_up.items()}
        flattened, variants = _variants.flatten(lined_up, spec, variants)
    counted = ids is not None or bool(flattened)
    sides = {
        "value_cues" if field == "values" else "cues": column
        for field, column in _inputs.columns(lined_up | flattened, spec, counted).items()
    }
    widths = {"cues": spec.key_bits, "value_cues": spec.value_bits}
    patterns, *others = {len(side) for side in sides.values()}
    if others:
        raise InvalidArgumentError("values: needs as many entries as there are keys")
    per_cue = _variants.per_cue(variants, patterns)
    if flattened:
        options.variants = per_cue
    total = patterns // per_cue
    has_radius = options.HasField("radius") or spec.radius is not None
    reader = ResultReader(spec, total, complete=method == "Complete", has_radius=has_radius)

    def request_for(first: int, count: int) -> Message:
        rows = slice(first * per_cue, (first + count) * per_cue)
        fields: dict[str, object] = {"memory": spec.name, "options": options, "form": _wire.PACKED}
        for name, side in sides.items():
            if isinstance(side, list):
                fields[name] = _inputs.plain(side, rows, widths[name])
            else:
                fields[f"packed_{name}"] = _inputs.packed(side, rows)
        return _wire.make(f"{method}Request", **fields)

    row_bytes = sum(_inputs.row_bytes(side, widths[name]) for name, side in sides.items())
    most = max(1, min(_MOST_PATTERNS, _REQUEST_BYTES // row_bytes) // per_cue)
    turns = _variants.turns(options.shifts if options.HasField("shifts") else spec.shifts)
    pace = Pace(_FIRST_PATTERNS // (per_cue * turns), most, connection.timeout)
    stream = f"Stream{method}"
    in_flight: deque[tuple[int, Message, Any, float]] = deque()
    sent = answered = 0
    try:
        if total == 1:  # a unary call costs less
            response = connection.read(method, request_for(0, 1))
            if not response.packed_results.truncated:
                reader.add(0, response)
                return reader.finish()
        while answered < total:
            while sent < total and len(in_flight) < _DEPTH:
                count = min(pace.size, total - sent)
                request = request_for(sent, count)
                call = connection.start(stream, request)
                in_flight.append((count, request, call, time.monotonic()))
                sent += count
            count, request, call, started = in_flight.popleft()
            responses = connection.collect(stream, request, call)
            pace.adapt(count, started)
            for response in responses:
                reader.add(answered, response)
            answered += count
    except EngramError as error:
        place_in_batch(error, answered * per_cue)
        raise
    finally:
        for _, _, call, _ in in_flight:
            call.cancel()
    return reader.finish()
