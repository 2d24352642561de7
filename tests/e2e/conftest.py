"""Fixtures that run the real programs."""

import os
import signal

import pytest
from harness import Server

# A shell starts a background job with SIGINT ignored, and the programs under test would inherit
# that. A signal that has a handler here starts with its default action in them.
signal.signal(signal.SIGINT, signal.default_int_handler)
# gRPC stops its threads before a fork, and now and then waits for one of them for ever. The tests
# fork only to run another program, which needs none of that.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


@pytest.fixture
def server(tmp_path):
    """A server of this test's own, on a free loopback port and an empty data directory."""
    with Server(tmp_path / "data") as running:
        yield running
