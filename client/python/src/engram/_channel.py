"""Opens the gRPC channel: addresses, balancing, TLS and the token."""

import ipaddress
import json
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import grpc

from engram._errors import InvalidArgumentError, UnavailableError
from engram._version import VERSION

File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @staticmethod
    def parse(text: str) -> "Address":
        found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", text.strip())
        if not found or not 0 < int(found[3]) < 65536:
            raise InvalidArgumentError(f"server: {text!r} is not HOST:PORT, such as 127.0.0.1:7411")
        return Address(found[1] or found[2], int(found[3]))

    def is_loopback(self) -> bool:
        """No name but localhost counts, since what another resolves to can change."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def resolve(self) -> list["Address"]:
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return []
        return [Address(str(entry[4][0]), self.port) for entry in found]

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_servers(server: str | Sequence[str]) -> list[Address]:
    texts = server.split(",") if isinstance(server, str) else server
    return [Address.parse(text) for text in texts or [""]]


def read_token(token: str | None, token_file: File | None) -> str | None:
    """A refusal never quotes the token."""
    if token_file is not None:
        if token is not None:
            raise InvalidArgumentError("token: give this or token_file, not both")
        token = _read(token_file).removeprefix(b"\xef\xbb\xbf").strip().decode("latin-1")
    if token is not None and not re.fullmatch(r"[!-~]{16,1024}", token):
        raise InvalidArgumentError(
            "token: must be 16 to 1,024 ASCII letters, digits or punctuation"
        )
    return token


def tls_credentials(ca: File | None, cert: File | None, key: File | None) -> Any:
    if (cert is None) != (key is None):
        raise InvalidArgumentError("tls_cert: give it together with tls_key")
    return grpc.ssl_channel_credentials(*(_read_pem(file) for file in (ca, key, cert)))


def open_channels(servers: list[Address], credentials: Any) -> tuple[Any, Any]:
    """One to any server, and one to those that say they are serving, if there may be a choice."""
    options: dict[str, object] = {
        "grpc.primary_user_agent": f"engram-python/{VERSION}",
        # A retry policy from DNS could repeat writes.
        "grpc.service_config_disable_resolution": 1,
        "grpc.use_local_subchannel_pool": 1,
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 1000,
        # By default a name is resolved at most every 30 s, which outlasts a call's timeout.
        "grpc.dns_min_time_between_resolutions_ms": 1000,
        # A server that is frozen or cut off closes no connection, so only a ping finds it out. The
        # server allows one every 5 s, and an idle client reads its sockets only that often.
        "grpc.keepalive_time_ms": 10_000,
        "grpc.keepalive_timeout_ms": 10_000,
        "grpc.http2.ping_timeout_ms": 10_000,  # what newer versions of gRPC wait by
        "grpc.keepalive_permit_without_calls": 1,
        "grpc.http2.max_pings_without_data": 0,  # no limit
    }
    # A proxy takes one name, and must never see a token that was meant for loopback.
    if len(servers) > 1 or servers[0].is_loopback():
        options["grpc.enable_http_proxy"] = 0
    target = f"dns:///{servers[0]}"
    if len(servers) > 1:
        target = _fixed_target(servers)
        options["grpc.default_authority"] = str(servers[0])

    def connect(**config: object) -> Any:
        config["loadBalancingConfig"] = [{"round_robin": {}}]
        arguments = [*options.items(), ("grpc.service_config", json.dumps(config))]
        if credentials is None:
            return grpc.insecure_channel(target, arguments)
        return grpc.secure_channel(target, credentials, arguments)

    if len(servers) == 1 and servers[0].is_loopback():
        return connect(), None
    return connect(), connect(healthCheckConfig={"serviceName": ""})


def _fixed_target(servers: list[Address]) -> str:
    """gRPC takes a list only of numeric addresses, and only of one family."""
    found = dict.fromkeys(address for server in servers for address in server.resolve())
    if not found:
        raise UnavailableError(f"cannot resolve any of {', '.join(map(str, servers))}")
    if all(":" not in address.host for address in found):
        return "ipv4:" + ",".join(map(str, found))
    return "ipv6:" + ",".join(
        str(address) if ":" in address.host else f"[::ffff:{address.host}]:{address.port}"
        for address in found
    )


def _read(file: File) -> bytes:
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {str(file)!r}: {error.strerror}") from None


def _read_pem(file: File | None) -> bytes | None:
    """gRPC would take an empty file of authorities to mean its own."""
    if file is None:
        return None
    if b"-----BEGIN " not in (text := _read(file)):
        raise InvalidArgumentError(f"{str(file)!r} is not a PEM file")
    if b"ENCRYPTED" in text:  # OpenSSL would ask the terminal for a password
        raise InvalidArgumentError(f"{str(file)!r} is encrypted")
    return text
