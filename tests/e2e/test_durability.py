"""What is acknowledged stays, through kill -9 and a failing disk."""

import errno
import os
import random
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import harness
import pytest
from harness import Server
from stock import Stock, texts
from timing import wait_until

KILLS = int(os.environ.get("ENGRAM_TEST_KILLS", "10"))
CODE = grpc.StatusCode


def create(server, name="m"):
    client = Stock(server.address)
    client.CreateMemory(spec={"name": name, "key_bits": 64})
    return client


def contents(client, memory="m"):
    """The revision, and (id, (key, payload)) of each item, oldest first."""
    replies = list(client.ExportItems(memory=memory))
    items = [(i.id, (i.key.text, i.payload)) for reply in replies for i in reply.items]
    return replies[0].revision, items


def as_items(pairs):
    return [{"id": i, "key": {"text": key}, "payload": payload} for i, (key, payload) in pairs]


def random_content(rng, payload_bytes):
    return f"{rng.getrandbits(64):064b}", rng.randbytes(payload_bytes)


class Writer:
    """Writes its own ids, one request at a time, so it knows what each must hold."""

    def __init__(self, number, memory):
        self.rng = random.Random(number)
        self.memory = memory
        self.ids = [f"{number}-{i}" for i in range(200)]
        self.acknowledged = {}
        self.attempted = {}
        self.revision = 0
        self.requests = 0

    def write_until_cut_off(self, client):
        store, delete = client.Store, client.DeleteItems
        while True:
            ids = self.rng.sample(self.ids, self.rng.choice([1, 2, 10, 60]))
            self.attempted = {i: old for i, old in self.acknowledged.items() if i not in ids}
            try:
                if self.rng.random() < 0.3:
                    reply = delete(memory=self.memory, ids=ids)
                else:
                    size = self.rng.choice([0, 0, 100, 9000])
                    batch = [(i, random_content(self.rng, size)) for i in ids]
                    self.attempted.update(batch)
                    reply = store(memory=self.memory, items=as_items(batch))
            except grpc.RpcError as error:
                assert error.code() == CODE.UNAVAILABLE
                return
            self.acknowledged, self.revision = self.attempted, reply.revision
            self.requests += 1

    def check(self, revision, items):
        """Returns whether the request that got no answer was applied."""
        mine = [item for item in items if item[0] in self.ids]
        applied = mine != list(self.acknowledged.items())
        lost_or_torn = applied and mine != list(self.attempted.items())
        assert not lost_or_torn
        assert revision >= self.revision
        self.acknowledged = dict(mine)
        return applied


def kill_while_starting(server, delay):
    command = [harness.BIN / "engramd", "--listen", "127.0.0.1:0", "--data", server.data]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=harness.ENV, **quiet) as process:
        time.sleep(delay)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def test_kill_9_loses_nothing_acknowledged_and_tears_no_request(server):
    for memory in "ab":
        client = create(server, memory)
    writers = [Writer(number, memory) for number, memory in enumerate("aaabb")]
    moments = random.SystemRandom()
    counts = Counter()
    start_time = 0
    with ThreadPoolExecutor(len(writers)) as pool:
        for kill in range(KILLS):
            running = [pool.submit(writer.write_until_cut_off, client) for writer in writers]
            wait_until(lambda: any(writer.requests for writer in writers))
            time.sleep(moments.uniform(0.005, 0.08))
            server.stop(signal.SIGKILL)
            for writer in running:
                writer.result()
            client.channel.close()
            if kill % 4 == 3:
                kill_while_starting(server, moments.uniform(0, start_time))
                counts["more kills during start-up"] += 1
            began = time.monotonic()
            server.start()
            start_time = time.monotonic() - began
            client = Stock(server.address)
            found = {memory: contents(client, memory) for memory in "ab"}
            for writer in writers:
                counts["unanswered requests applied whole"] += writer.check(*found[writer.memory])
    client.channel.close()
    counts["acknowledged requests"] = sum(writer.requests for writer in writers)
    assert counts["acknowledged requests"] > 0
    print(f"{KILLS} kills: {dict(counts)}")


def test_the_sync_comes_before_the_acknowledgement(tmp_path, monkeypatch):
    # Each call is logged as it returns. Syncs are slowed, so a reply that did not wait comes first.
    trace = tmp_path / "trace"
    wrapper = tmp_path / "engramd"
    wrapper.write_text(
        f"#!/bin/sh\nexec strace -Dfyz -s 9000 -o '{trace}' -e inject=fdatasync:delay_enter=20ms"
        " -e 'trace=/^(mkdir|rename|pwrite|f(data)?sync|sendmsg)'"
        f" '{harness.BIN / 'engramd'}' \"$@\"\n"
    )
    wrapper.chmod(0o700)
    monkeypatch.setattr(harness, "BIN", tmp_path)
    ids = [f"probe-{i:02}" for i in range(12)]
    with Server(tmp_path / "data") as server:
        client = create(server)
        batches = [as_items([(i, ("0" * 64, b""))]) for i in ids]
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda batch: client.Store(memory="m", items=batch), batches))
        client.GetServer()
        server.stop(signal.SIGKILL)
    calls = trace.read_text().splitlines()

    def first(pattern, after=0):
        return next(n for n in range(after, len(calls)) if re.search(pattern, calls[n]))

    for i in ids:
        written = first(rf"pwrite.*engram\.db-wal>.*{i}")
        assert first(r"sync\(\d+<.*engram\.db-wal>", written) < first(rf"sendmsg.*{i}")
    for made, folder in ((r"mkdir.*/data", tmp_path), (r"rename.*engram\.db", server.data)):
        synced = first(rf"sync\(\d+<{re.escape(str(folder))}>", first(made))
        assert synced < first("sendmsg")


@pytest.fixture
def fault(tmp_path, monkeypatch):
    """The file that controls tests/journal/faulty_disk.cc in servers started from now on."""
    monkeypatch.setitem(harness.ENV, "LD_PRELOAD", str(harness.BIN / "faulty_disk.so"))
    monkeypatch.setitem(harness.ENV, "FAULTY_DISK", str(tmp_path / "fault"))
    monkeypatch.setitem(harness.ENV, "ASAN_OPTIONS", "verify_asan_link_order=0")
    return tmp_path / "fault"


class Load:
    """Stores batches in a new memory, and remembers those that were acknowledged."""

    def __init__(self, server):
        self.server = server
        self.client = create(server)
        self.rng = random.Random(1)
        self.items = []
        self.store()

    def store(self):
        batch = [(self.rng.randbytes(8).hex(), random_content(self.rng, 2000)) for _ in range(40)]
        self.client.Store(memory="m", items=as_items(batch))
        self.items += batch

    def store_until_refused(self):
        with pytest.raises(grpc.RpcError) as refusal:
            for _ in range(200):
                self.store()
        return refusal.value

    def check_reads(self):
        assert contents(self.client)[1] == self.items
        last_id, (last_key, _) = self.items[-1]
        reply = self.client.Recall(memory="m", cues=texts(last_key))
        assert reply.results[0].matches[0].item.id == last_id

    def check_writes_resume_and_last(self):
        self.store()
        self.server.restart(signal.SIGKILL)
        self.client = Stock(self.server.address)
        self.check_reads()
        self.client.channel.close()


# The counts of calls let through put the first failure at the start and in the middle of a commit,
# and in a checkpoint.
@pytest.mark.parametrize(
    ("call", "error", "skip", "code"),
    [("write", errno.ENOSPC, skip, CODE.RESOURCE_EXHAUSTED) for skip in (0, 15, 140)]
    + [("write", errno.EDQUOT, 15, CODE.RESOURCE_EXHAUSTED)]
    + [("write", errno.EIO, skip, CODE.UNAVAILABLE) for skip in (0, 15, 140)]
    + [("sync", errno.EIO, skip, CODE.UNAVAILABLE) for skip in (0, 4, 5, 6)],
)
def test_a_failing_disk_refuses_writes_until_it_recovers(fault, server, call, error, skip, code):
    load = Load(server)
    fault.write_text(f"{call} {error} {skip}")
    refusal = load.store_until_refused()
    assert refusal.code() == code
    assert os.strerror(error) in refusal.details()
    for write in (
        lambda: load.client.DeleteItems(memory="m", ids=[load.items[0][0]]),
        lambda: load.client.DropMemory(memory="m"),
        lambda: create(server, "other"),
    ):
        with pytest.raises(grpc.RpcError, match=os.strerror(error)):
            write()
    load.check_reads()
    fault.unlink()
    load.check_writes_resume_and_last()


def test_a_file_size_limit_is_a_full_disk(server):
    load = Load(server)
    _, hard = limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, hard))
    assert load.store_until_refused().code() == CODE.RESOURCE_EXHAUSTED
    load.check_reads()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    load.check_writes_resume_and_last()
