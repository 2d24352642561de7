"""The calls on a server."""

import copy
from collections.abc import Sequence

from engram import _channel, _wire
from engram._channel import File
from engram._connection import Connection, Link
from engram._errors import InvalidArgumentError
from engram._memory import Memory, describe
from engram._types import Coding, Measure, MemoryInfo, Model, Prefer, ServerInfo, Unknown, read_info

# Keeps gRPC's and the system's sums of times from overflowing.
_LONGEST_TIMEOUT = 30 * 24 * 3600.0


def _seconds(value: float, name: str) -> float:
    if not value > 0:
        raise InvalidArgumentError(f"{name}: must be more than 0 seconds")
    return min(value, _LONGEST_TIMEOUT)


class Client:
    """A handle to a server, or to the replicas of a cluster. It is thread-safe.

    A read is repeated while the server is unavailable. A write that may have arrived never is: the
    error says how far it got.
    """

    def __init__(
        self,
        server: str | Sequence[str] = "127.0.0.1:7411",
        *,
        token: str | None = None,
        token_file: File | None = None,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
        allow_cleartext_token: bool = False,
        timeout: float = 30,
        connect_timeout: float = 5,
    ) -> None:
        """Checks the options. The first call connects.

        `server` is HOST:PORT, or several in a list or joined by commas. Any `tls_` file turns TLS
        on. `timeout` is the seconds to wait for each reply, repeats included, and `connect_timeout`
        how much of that to wait for a connection.
        """
        timeout = _seconds(timeout, "timeout")
        connect_timeout = _seconds(connect_timeout, "connect_timeout")
        servers = _channel.parse_servers(server)
        token = _channel.read_token(token, token_file)
        credentials = None
        if tls or (tls_ca, tls_cert, tls_key) != (None, None, None):
            credentials = _channel.tls_credentials(tls_ca, tls_cert, tls_key)
        elif token and not allow_cleartext_token:
            for address in servers:
                if not address.is_loopback():
                    raise InvalidArgumentError(
                        f"token: it would cross the network to {address} in clear text; "
                        "use TLS, or pass allow_cleartext_token=True"
                    )
        to_any, to_serving = _channel.open_channels(servers, credentials)
        link = Link(
            ",".join(map(str, servers)),
            to_any,
            to_serving,
            (("authorization", f"Bearer {token}"),) if token else (),
            connect_timeout,
        )
        self._connection = Connection(link, timeout)

    def with_timeout(self, timeout: float) -> "Client":
        """The same connection with another `timeout`."""
        other = copy.copy(self)
        other._connection = Connection(self._connection.link, _seconds(timeout, "timeout"))
        return other

    def close(self) -> None:
        """Closes the connection, for every handle that shares it."""
        self._connection.link.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def create_memory(
        self,
        name: str,
        *,
        key_bits: int,
        value_bits: int = 0,
        model: Model = "exact",
        radius: int | None = None,
        coding: Coding | None = None,
        unknown: Unknown | None = None,
        measure: Measure | None = None,
        threshold: float | None = None,
        prefer: Prefer | None = None,
        shifts: int | None = None,
        ring: int | None = None,
        step: int | None = None,
    ) -> Memory:
        """Makes an empty memory. With no value bits it is auto-associative."""
        spec = _wire.make(
            "MemorySpec",
            name=name,
            key_bits=key_bits,
            value_bits=value_bits,
            model=_wire.number("Model", model),
            radius=radius,
            coding=_wire.number("Coding", coding),
            unknown=_wire.number("Unknown", unknown),
            measure=_wire.number("Measure", measure),
            threshold=threshold,
            prefer=_wire.number("Prefer", prefer),
            shifts=shifts,
            ring=ring,
            step=step,
        )
        reply = self._connection.write("CreateMemory", _wire.make("CreateMemoryRequest", spec=spec))
        return Memory(self._connection, read_info(reply.memory).spec)

    def memory(self, name: str, *, allow_stale: bool = False) -> Memory:
        """Opens a memory that exists. This asks the server for its widths, so keep the handle."""
        return Memory(self._connection, describe(self._connection, name, False, allow_stale).spec)

    def list_memories(self, *, allow_stale: bool = False) -> list[MemoryInfo]:
        request = _wire.make("ListMemoriesRequest", allow_stale=allow_stale)
        memories: list[MemoryInfo] = []
        while True:
            response = self._connection.read("ListMemories", request)
            memories += map(read_info, response.memories)
            if not response.next_page_token:
                return memories
            request.page_token = response.next_page_token

    def drop_memory(self, name: str) -> None:
        """Removes a memory and all its items."""
        self._connection.write("DropMemory", _wire.make("DropMemoryRequest", memory=name))

    def server_info(self) -> ServerInfo:
        reply = self._connection.read("GetServer", _wire.make("GetServerRequest"))
        return ServerInfo(reply.version, reply.instruction_set, reply.threads)

    def is_serving(self) -> bool:
        """What the server's health service says. Raises UnavailableError if none answers."""
        return self._connection.is_serving()
