"""Makes calls, and decides which to repeat."""

import random
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import grpc

from engram import _errors, _release1, _wire
from engram._errors import DeadlineExceededError, EngramError, InternalError, UnavailableError
from engram._wire import Message

T = TypeVar("T")

_FIRST_BACKOFF = 0.01
_LONGEST_BACKOFF = 1.0
# A server that was never reached and refuses is far more often absent than restarting.
_FIRST_CONTACT_PATIENCE = 0.3
# The codes with which a write is known not to have been applied.
_REFUSALS = {
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "UNIMPLEMENTED",
    "UNAUTHENTICATED",
}
_HEALTH = "/grpc.health.v1.Health/Check"
_SERVING = b"\x08\x01"  # that response on the wire


def _trailers(error: Any) -> dict[str, str]:
    return dict(error.trailing_metadata() or ())


def _was_shed(error: Any) -> bool:
    return _trailers(error).get("engram-shed") == "1"


def _path(method: str, request: Message) -> str:
    prefix = _release1.STRICT_PREFIX if _release1.new_field(request) else ""
    return f"/{_wire.SERVICE.full_name}/{prefix}{method}"


def _check_health(channel: Any, timeout: float, wait: bool = False) -> bytes:
    return bytes(channel.unary_unary(_HEALTH)(b"", timeout, wait_for_ready=wait))


@dataclass
class Link:
    """What the handles of one client share."""

    name: str
    to_any: Any
    to_serving: Any
    metadata: tuple[tuple[str, str], ...] = field(repr=False)
    connect_timeout: float
    # Whichever of the two last answered; None until one has.
    channel: Any = None

    @property
    def ever_reached(self) -> bool:
        return self.channel is not None

    def close(self) -> None:
        self.to_any.close()
        if self.to_serving is not None:
            self.to_serving.close()


@dataclass(frozen=True)
class Connection:
    link: Link
    timeout: float

    def read(self, method: str, request: Message) -> Message:
        return self._call(method, request, partial(self._unary, method, request))

    def write(self, method: str, request: Message, entries: int = 1) -> Message:
        """Repeats a write only if it was shed. Otherwise its `entries` may be left in doubt."""
        return self._call(method, request, partial(self._unary, method, request), writing=entries)

    def start(self, method: str, request: Message) -> Any:
        """Sends a streamed read, for `collect` to wait for."""
        if not self.link.ever_reached:
            self._reach(self.timeout)
        call = self.link.channel.unary_stream(_path(method, request), None, _wire.parser(method))
        return call(request.SerializeToString(), metadata=self.link.metadata)

    def collect(self, method: str, request: Message, call: Any) -> list[Message]:
        """Every response to a started read, which is sent again if it breaks off."""
        started = [call]

        def attempt(left: float) -> list[Message]:
            current = started.pop() if started else self.start(method, request)
            return list(self._responses(current, left))

        return self._call(method, request, attempt)

    def download(self, method: str, request: Message) -> Generator[Message, None, None]:
        """A streamed read of one revision, so it is repeated only until its first response."""

        def attempt(left: float) -> tuple[Message, Generator[Message, None, None]]:
            responses = self._responses(self.start(method, request), left)
            return next(responses, None), responses

        first, rest = self._call(method, request, attempt)
        if first is None:
            raise InternalError("the server sent no reply")
        try:
            with closing(rest):
                yield first
                yield from rest
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def is_serving(self) -> bool:
        return self._repeat(lambda left: _check_health(self.link.channel, left)) == _SERVING

    def _call(
        self, method: str, request: Message, attempt: Callable[[float], T], writing: int = 0
    ) -> T:
        """`_repeat`, but it says what a server that is too old lacks."""
        try:
            return self._repeat(attempt, writing)
        except _errors.UnimplementedError as error:
            error.field = _release1.new_field(request)
            error.args = (
                f"{error.field or method}: the server at {self.link.name} is too old to have "
                "this; upgrade the server",
            )
            raise

    def _unary(self, method: str, request: Message, timeout: float) -> Message:
        call = self.link.channel.unary_unary(_path(method, request), None, _wire.parser(method))
        return call(request.SerializeToString(), timeout, self.link.metadata)

    def _responses(self, call: Any, timeout: float) -> Generator[Message, None, None]:
        """The timeout holds for each wait, which a gRPC deadline cannot express."""
        try:
            while True:
                timer = threading.Timer(timeout, call.cancel)
                timer.start()
                try:
                    response = next(call, None)
                except grpc.RpcError:
                    if call.cancelled():
                        raise self._timed_out() from None
                    raise
                finally:
                    timer.cancel()
                if response is None:
                    return
                yield response
                timeout = self.timeout
        finally:
            call.cancel()

    def _repeat(self, attempt: Callable[[float], T], writing: int = 0) -> T:
        deadline = time.monotonic() + self.timeout
        backoff = _FIRST_BACKOFF
        # gRPC does not say whether a failed call was sent, so a write first sees a server answer.
        unsure = writing > 0 or not self.link.ever_reached
        while True:
            if unsure:
                self._reach(deadline - time.monotonic())
            try:
                return attempt(deadline - time.monotonic())
            except grpc.RpcError as error:
                failure = self._translate(error)
                if writing and error.code().name not in _REFUSALS and not _was_shed(error):
                    failure.in_doubt = writing
            pause = backoff * random.SystemRandom().uniform(0.5, 1)
            late = time.monotonic() + 2 * pause >= deadline
            if late or failure.in_doubt or not isinstance(failure, UnavailableError):
                raise failure
            time.sleep(pause)
            backoff, unsure = min(2 * backoff, _LONGEST_BACKOFF), True

    def _reach(self, left: float) -> None:
        """Waits until some server answers, be it with an error."""
        start, patience = time.monotonic(), min(left, self.link.connect_timeout)
        if self.link.to_serving is not None:
            with suppress(grpc.RpcError):
                _check_health(self.link.to_serving, min(patience / 2, _FIRST_CONTACT_PATIENCE))
                self.link.channel = self.link.to_serving
                return
        # Replicas that have all lost their database still answer stale reads.
        reason = "the connection timed out"
        for wait in (False, True):
            try:
                _check_health(self.link.to_any, start + patience - time.monotonic(), wait)
            except grpc.RpcError as error:
                code = error.code().name
                if code == "UNAVAILABLE":
                    # The last clause is the system's own.
                    reason = error.details().rpartition(": ")[2]
                    if not self.link.ever_reached:
                        patience = min(patience, _FIRST_CONTACT_PATIENCE)
                if code in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                    continue
            self.link.channel = self.link.to_any
            return
        failure = UnavailableError(f"cannot reach {self.link.name}: {reason}")
        failure.kind = "unreachable"
        raise failure

    def _timed_out(self) -> EngramError:
        return DeadlineExceededError(f"no reply from {self.link.name} within {self.timeout:g}s")

    def _translate(self, error: Any) -> EngramError:
        kind = _errors.BY_CODE.get(error.code().name, InternalError)
        if kind is DeadlineExceededError:
            return self._timed_out()
        prefix = f"{self.link.name} is unavailable: " if kind is UnavailableError else ""
        return _errors.add_details(kind(prefix + error.details()), _trailers(error))


class Pace:
    """Sizes requests by the server's speed, so that each stays well inside the timeout."""

    def __init__(self, first: int, most: int, timeout: float) -> None:
        self.size = max(1, min(first, most))
        self._most = most
        self._target = min(1.0, timeout / 8)

    def adapt(self, count: int, started: float) -> None:
        fits = int(count * self._target / max(time.monotonic() - started, 1e-6))
        self.size = max(1, min(fits, self._most, max(self.size, 4 * count)))
