"""Data that engramd cannot vouch for is refused by name."""

import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import BIN, ENV
from stock import Stock

PAYLOAD = b"the payload of item 250"


def files(folder):
    # The log's index is scratch space, which every start rebuilds.
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".db-shm"}


def refusal(data):
    """What engramd says as it refuses to start. It must leave the data as it was."""
    before = files(data)
    command = [BIN / "engramd", "--listen", "127.0.0.1:0", "--data", data]
    done = subprocess.run(command, capture_output=True, text=True, env=ENV, timeout=60)
    assert done.returncode > 0
    assert not done.stdout
    after = files(data)
    assert [name for name in before if after.get(name) != before[name]] == []
    return done.stderr


def fill_and_stop(server, how=signal.SIGTERM):
    client = Stock(server.address)
    client.CreateMemory(spec={"name": "m", "key_bits": 64})
    items = [
        {"id": str(i), "key": {"text": f"{i:064b}"}, "payload": b"the payload of item %d" % i}
        for i in range(1000)
    ]
    client.Store(memory="m", items=items[:500])
    client.Store(memory="m", items=items[500:])
    client.channel.close()
    server.stop(how)


def flip(path, near):
    content = bytearray(path.read_bytes())
    content[content.index(near)] ^= 1
    path.write_bytes(content)


def test_a_flipped_bit_is_named(server):
    fill_and_stop(server)
    flip(server.data / "engram.db", PAYLOAD)
    assert 'engram.db: memory "m": item number 250 fails its checksum' in refusal(server.data)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
def test_truncation_is_named(server, kept):
    fill_and_stop(server)
    database = server.data / "engram.db"
    content = database.read_bytes()
    database.write_bytes(content[: int(kept * len(content))])
    said = refusal(server.data)
    assert str(database) in said
    assert any(cause in said for cause in ("cut short", "damaged", "fails its checksum"))


@pytest.mark.parametrize("damage", [lambda log: flip(log, PAYLOAD), Path.unlink])
def test_damage_to_the_log_is_not_taken_for_a_crash(server, damage):
    fill_and_stop(server, signal.SIGKILL)
    damage(server.data / "engram.db-wal")
    assert "of the 3 commits that were acknowledged" in refusal(server.data)


@pytest.mark.parametrize(
    ("pragma", "cause"),
    [("user_version = 3", "has format 3"), ("application_id = 7", "not an Engram database")],
)
def test_a_newer_or_foreign_database_is_refused_untouched(server, pragma, cause):
    fill_and_stop(server)
    with closing(sqlite3.connect(server.data / "engram.db")) as database:
        database.execute(f"PRAGMA {pragma}")
    before = set(server.data.iterdir())
    assert cause in refusal(server.data)
    assert set(server.data.iterdir()) == before


def test_a_second_server_is_refused_the_directory(server):
    assert "in use by another server" in refusal(server.data)
    Stock(server.address).CreateMemory(spec={"name": "m", "key_bits": 8})
