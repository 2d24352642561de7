"""Recall and Complete, for a batch of any size."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from engram import _containers, _inputs, _wire
from engram._connection import Connection, Pace
from engram._errors import EngramError, InvalidArgumentError, place_in_batch
from engram._patterns import PatternsLike
from engram._results import ResultReader, Results
from engram._types import CompleteOptions, MemorySpec
from engram._wire import Message

_FIRST_CUES = 256
_MOST_CUES = 8192
_REQUEST_BYTES = 20 << 20
# One request for the server to work on, one to have ready, and one on its way.
_DEPTH = 3


def _options(given: Mapping[str, Any]) -> Message:
    for name in given.keys() - CompleteOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    fields = dict(given)
    if "tags" in given:
        fields["tags"] = _containers.tags_of(given["tags"], "tags")
    for name, value in given.items():
        if enum := _wire.enum_of("QueryOptions", name):
            fields[name] = _wire.number(enum, value)
    return _wire.make("QueryOptions", **fields)


def ask(
    connection: Connection,
    spec: MemorySpec,
    method: str,
    given: Mapping[str, PatternsLike],
    given_options: Mapping[str, Any],
) -> Results:
    """`given` holds the caller's "cues", or its "keys", its "values" or both."""
    lined_up, ids = _containers.line_up(given)
    sides = {
        "value_cues" if field == "values" else "cues": column
        for field, column in _inputs.columns(lined_up, spec, counted=ids is not None).items()
    }
    widths = {"cues": spec.key_bits, "value_cues": spec.value_bits}
    total, *others = {len(side) for side in sides.values()}
    if others:
        raise InvalidArgumentError("values: needs as many entries as there are keys")
    options = _options(given_options)
    has_radius = options.HasField("radius") or spec.radius is not None
    reader = ResultReader(spec, total, complete=method == "Complete", has_radius=has_radius)

    def request_for(rows: slice) -> Message:
        fields: dict[str, object] = {"memory": spec.name, "options": options, "form": _wire.PACKED}
        for name, side in sides.items():
            if isinstance(side, list):
                fields[name] = _inputs.plain(side, rows, widths[name])
            else:
                fields[f"packed_{name}"] = _inputs.packed(side, rows)
        return _wire.make(f"{method}Request", **fields)

    cue_bytes = sum(_inputs.row_bytes(side, widths[name]) for name, side in sides.items())
    most = max(1, min(_MOST_CUES, _REQUEST_BYTES // cue_bytes))
    pace = Pace(_FIRST_CUES, most, connection.timeout)
    stream = f"Stream{method}"
    in_flight: deque[tuple[int, Message, Any, float]] = deque()
    sent = answered = 0
    try:
        if total == 1:  # a unary call costs less
            response = connection.read(method, request_for(slice(1)))
            if not response.packed_results.truncated:
                reader.add(0, response)
                return reader.finish()
        while answered < total:
            while sent < total and len(in_flight) < _DEPTH:
                count = min(pace.size, total - sent)
                request = request_for(slice(sent, sent + count))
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
        place_in_batch(error, answered)
        raise
    finally:
        for _, _, call, _ in in_flight:
            call.cancel()
    return reader.finish()
