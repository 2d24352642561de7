"""An exception for each status code that engram.proto lists."""

from collections.abc import Mapping


class EngramError(Exception):
    """Any failure of a call. The numbers count from the start of the whole batch."""

    position: int | None = None
    """The entry that was refused, if the error is about one."""
    field: str | None = None
    """The field or the option that was refused, such as "top" or "items"."""
    kind: str | None = None
    """Why the server is unavailable: "overloaded", "stopping", "database" or "unreachable"."""
    acknowledged: int = 0
    """Writes only: this many entries from the start are durable."""
    in_doubt: int = 0
    """Writes only: this many after those were sent and got no reply. No later one was sent."""

    # What a server gives counts from the start of one request, until place_in_batch has run.
    _within_request = False
    _other_position: int | None = None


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


class UnimplementedError(EngramError):
    """The server is too old to have the call, or something that the request uses."""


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
    "UNIMPLEMENTED": UnimplementedError,
}


def add_details(error: EngramError, trailers: Mapping[str, str]) -> EngramError:
    """Gives an error what the server said of it as data."""
    error._within_request = True
    error.kind, error.field = trailers.get("engram-kind"), trailers.get("engram-field")
    if "engram-position" in trailers:
        error.position = int(trailers["engram-position"])
    if "engram-other-position" in trailers:
        error._other_position = int(trailers["engram-other-position"])
    return error


def malformed() -> InternalError:
    return InternalError("the server's reply is malformed")


def invalid_field(field: str, reason: str) -> InvalidArgumentError:
    error = InvalidArgumentError(f"{field}: {reason}")
    error.field = field
    return error


def invalid_entry(field: str, position: int, reason: object) -> InvalidArgumentError:
    error = InvalidArgumentError(f"{field}[{position}]: {reason}")
    error.field, error.position = field, position
    return error


def place_in_batch(error: EngramError, first: int) -> None:
    """Renumbers the entries that a server's error names, for a request that began at `first`."""
    if not isinstance(error, InvalidArgumentError) or not error._within_request:
        return
    error._within_request = False
    # The packed form was the library's choice, and means nothing to its caller.
    text = str(error).removeprefix("packed_")
    # The text names the refused entry first and the other one last, with the user's text between.
    if error._other_position is not None:
        before, found, after = text.rpartition(f"{error.field}[{error._other_position}]")
        text = f"{before}{error.field}[{first + error._other_position}]{after}" if found else text
    if error.position is not None:
        text = text.replace(f"[{error.position}]", f"[{first + error.position}]", 1)
        error.position += first
    error.args = (text,)
