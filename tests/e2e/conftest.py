"""Fixtures that run the real programs."""

import pytest
from harness import Server


@pytest.fixture
def server(tmp_path):
    """A server of this test's own, on a free loopback port and an empty data directory."""
    with Server(tmp_path / "data") as running:
        yield running
