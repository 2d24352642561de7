"""An exception for each status code that engram.proto lists."""

import re


class EngramError(Exception):
    """Any failure of a call. The numbers count from the start of the whole batch."""

    position: int | None = None
    """The entry that was refused, if the error is about one."""
    acknowledged: int = 0
    """Writes only: this many entries from the start are durable."""
    in_doubt: int = 0
    """Writes only: this many after those were sent and got no reply. No later one was sent."""


class InvalidArgumentError(EngramError, ValueError):
    """The request is wrong, or past a limit."""


class NotFoundError(EngramError, LookupError):
    """No memory has that name."""


class AlreadyExistsError(EngramError):
    """A memory has that name."""


class UnauthenticatedError(EngramError):
    """The token is missing or wrong."""


class PermissionDeniedError(EngramError):
    """The call writes, and the token is read-only."""


class ResourceExhaustedError(EngramError):
    """The server lacks the RAM or the disk for the write."""


class UnavailableError(EngramError):
    """The server cannot be reached, or cannot take the call now."""


class DeadlineExceededError(EngramError):
    """No reply came within the timeout."""


class DataLossError(EngramError):
    """Stored data failed its checksum."""


class InternalError(EngramError):
    """The server failed in some other way, or its reply is malformed."""


BY_CODE: dict[str, type[EngramError]] = {
    "INVALID_ARGUMENT": InvalidArgumentError,
    "NOT_FOUND": NotFoundError,
    "ALREADY_EXISTS": AlreadyExistsError,
    "UNAUTHENTICATED": UnauthenticatedError,
    "PERMISSION_DENIED": PermissionDeniedError,
    "RESOURCE_EXHAUSTED": ResourceExhaustedError,
    "UNAVAILABLE": UnavailableError,
    "DEADLINE_EXCEEDED": DeadlineExceededError,
    "DATA_LOSS": DataLossError,
}

# What is in quotes is the user's own text.
_QUOTED_OR_INDEX = re.compile(r'"(?:\\.|[^"\\])*"|(items|cues|ids)\[(\d+)\]')


def invalid_entry(field: str, position: int, reason: object) -> InvalidArgumentError:
    error = InvalidArgumentError(f"{field}[{position}]: {reason}")
    error.position = position
    return error


def place_in_batch(error: EngramError, first: int) -> None:
    """Renumbers the entries that an error names, for a request that began at `first`."""

    def renumber(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        position = first + int(found[2])
        if error.position is None:
            error.position = position
        return f"{found[1]}[{position}]"

    if isinstance(error, InvalidArgumentError) and error.position is None:
        # The packed form was the library's choice, and means nothing to its caller.
        error.args = (_QUOTED_OR_INDEX.sub(renumber, str(error)).removeprefix("packed_"),)
