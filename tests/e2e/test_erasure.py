"""What is deleted, replaced or dropped leaves every file of the data directory."""

import errno
import itertools
import random
import shutil
import signal

import pytest
from harness import Server
from postgres import wait_until
from stock import Stock
from test_durability import fault  # noqa: F401 (a fixture)


def found(folder, secrets):
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    return [secret for secret in secrets if secret in content]


class History:
    """Stores items whose every part is unique, then deletes, replaces and drops some."""

    def __init__(self, server):
        self.rng = random.Random(1)
        self.secrets = []
        client = Stock(server.address)
        stored = {}
        for memory in ("dropped", "kept"):
            client.CreateMemory(spec={"name": memory, "key_bits": 128})
            stored[memory] = [self.item(f"id-{self.word()}") for _ in range(90)]
            client.Store(memory=memory, items=stored[memory])
        deleted, replaced, untouched = (stored["kept"][i::3] for i in range(3))
        replacements = [self.item(item["id"]) for item in replaced]
        client.Store(memory="kept", items=replacements)
        client.DeleteItems(memory="kept", ids=[item["id"] for item in deleted])
        client.DropMemory(memory="dropped")
        client.channel.close()
        self.live = [(item["id"], item["payload"]) for item in untouched + replacements]
        self.secrets += [item["id"].encode() for item in stored["dropped"] + deleted]
        for item in stored["dropped"] + deleted + replaced:
            key = int(item["key"]["text"], 2).to_bytes(16, "big")
            self.secrets += [key, item["payload"][:16], item["tags"][0].encode()]

    def word(self):
        return self.rng.randbytes(8).hex()

    def item(self, item_id):
        return {
            "id": item_id,
            "key": {"text": f"{self.rng.getrandbits(128):0128b}"},
            "payload": self.rng.randbytes(16) * self.rng.choice([1, 100, 300, 600, 5000]),
            "tags": [f"tag-{self.word()}"],
        }

    def check_live(self, server):
        client = Stock(server.address)
        replies = client.ExportItems(memory="kept")
        assert [(i.id, i.payload) for reply in replies for i in reply.items] == self.live
        client.channel.close()


@pytest.mark.parametrize("crash", [False, True])
def test_an_idle_server_erases(server, crash):
    history = History(server)
    if crash:
        server.restart(signal.SIGKILL)
    log = server.data / "engram.db-wal"
    wait_until(lambda: log.stat().st_size == 0 and not found(server.data, history.secrets), 60)
    history.check_live(server)
    assert found(server.data, [history.live[0][0].encode()])


def test_a_server_that_is_always_writing_erases(server):
    history = History(server)
    client = Stock(server.address)
    client.CreateMemory(spec={"name": "busy", "key_bits": 128})
    secrets = history.secrets

    def write_and_look():
        client.Store(memory="busy", items=[history.item("again")])
        # One at a time, so that looking makes no pause in the writes.
        while secrets and not found(server.data, secrets[-1:]):
            secrets.pop()
            client.Store(memory="busy", items=[history.item("again")])
        return not secrets

    wait_until(write_and_look, 60)
    client.channel.close()


def test_a_clean_stop_erases(server):
    history = History(server)
    assert server.stop() == 0
    assert not found(server.data, history.secrets)


@pytest.mark.parametrize(("call", "stride"), [("sync", 1), ("write", 97)])
def test_a_kill_while_erasing_loses_nothing(fault, server, tmp_path, call, stride):  # noqa: F811
    history = History(server)
    server.stop(signal.SIGKILL)
    for skip in itertools.count(0, stride):
        with Server(shutil.copytree(server.data, tmp_path / str(skip))) as copy:
            fault.write_text(f"{call} 0 {skip}")
            status = copy.stop()
            fault.unlink()
            copy.start()
            history.check_live(copy)
        assert not found(copy.data, history.secrets)
        if status == 0:
            break
        assert status == -signal.SIGKILL


def test_a_disk_that_was_full_is_erased_once_it_has_room(fault, server):  # noqa: F811
    history = History(server)
    fault.write_text(f"write {errno.ENOSPC} 0")
    assert server.stop() == 0
    warned = "erasing and shrinking are put off" in server.log.read_text()
    assert warned or not found(server.data, history.secrets)
    fault.unlink()
    server.start()
    history.check_live(server)
    assert server.stop() == 0
    assert not found(server.data, history.secrets)
