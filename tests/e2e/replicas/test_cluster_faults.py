"""Three replicas under load and under faults, checked against a model.

Each writer takes numbered steps, and repeats a step until it is acknowledged. Every step changes
the memory, so there must be exactly one revision for each. A read must show a writer's items as
they stand after some step from the last acknowledged before the read to the last begun by its end.
"""

import contextlib
import itertools
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from cluster import Proxy, contents, item, serving
from postgres import PASSWORD, Postgres, Replica, url, wait_until
from stock import Stock, texts

IDS = 12  # for each writer


class Writer:
    def __init__(self, name):
        self.name = name
        self.states = [{}]  # id to key, after each step begun
        self.acknowledged = 0
        self.random = random.Random(name)

    def begin_step(self):
        """Returns the call and its fields."""
        state = dict(self.states[-1])
        if len(state) > 2 and self.random.random() < 0.3:
            ids = self.random.sample(sorted(state), 2)
            self.states.append({id: key for id, key in state.items() if id not in ids})
            return "DeleteItems", {"ids": ids}
        ids = [f"{self.name}.{n}" for n in self.random.sample(range(IDS), 2)]
        new = {id: self.random.getrandbits(64) for id in ids}
        self.states.append(state | new)
        return "Store", {"items": [item(id, f"{new[id]:016x}", tags=[self.name]) for id in ids]}


class Load:
    def __init__(self, replicas):
        self.replicas = replicas
        self.clients = {}
        self.writers = [Writer(name) for name in "abcd"]
        self.reads = 0
        self.stopping = threading.Event()

    def call(self, replica, name, **fields):
        """None if the replica is unavailable. Any other failure, or a hang, fails the test."""
        address = replica.address
        if address not in self.clients:
            self.clients[address] = Stock(address)
        try:
            return getattr(self.clients[address], name)(memory="m", timeout=15, **fields)
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE, error
            assert PASSWORD not in error.details()
            time.sleep(0.01)
            return None

    def write(self, writer):
        revision = 0
        while not self.stopping.is_set():
            name, fields = writer.begin_step()
            deadline = time.monotonic() + 30
            while (reply := self.call(random.choice(self.replicas), name, **fields)) is None:
                assert time.monotonic() < deadline
            assert reply.revision > revision
            revision = reply.revision
            writer.acknowledged += 1

    def read(self, replica):
        revision = 0
        for writer in itertools.cycle(self.writers):
            if self.stopping.is_set():
                return
            cue, oldest = random.getrandbits(64), writer.acknowledged
            options = {"tags": [writer.name], "radius": 64}
            reply = self.call(replica, "Recall", cues=texts(f"{cue:016x}"), options=options)
            if reply is None:
                continue
            found = {match.item.id: match.distance for match in reply.results[0].matches}
            allowed = writer.states[oldest:]
            assert found in [
                {id: (key ^ cue).bit_count() for id, key in s.items()} for s in allowed
            ]
            assert reply.revision >= revision
            revision = reply.revision
            self.reads += 1

    @contextlib.contextmanager
    def running(self):
        with ThreadPoolExecutor(len(self.writers) + len(self.replicas)) as pool:
            self.jobs = [pool.submit(self.write, writer) for writer in self.writers]
            self.jobs += [pool.submit(self.read, replica) for replica in self.replicas]
            try:
                yield
            finally:
                self.stopping.set()
                for job in self.jobs:
                    job.result()

    def await_progress(self):
        goals = [(writer, writer.acknowledged + 30) for writer in self.writers]
        reads = self.reads + 100
        wait_until(
            lambda: (
                any(job.done() for job in self.jobs)
                or (
                    self.reads >= reads
                    and all(writer.acknowledged >= goal for writer, goal in goals)
                )
            ),
            # A writer that picks a replica which is cut off can wait for seconds each time.
            seconds=60,
        )


def test_faults_lose_no_write_and_give_no_stale_answer(tmp_path):
    with contextlib.ExitStack() as stack:
        keep = stack.enter_context
        primary = keep(Postgres(synchronous_standby_names="*", synchronous_commit="off"))
        standby = keep(Postgres(primary, wal_retrieve_retry_interval="100ms"))
        wait_until(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")
        proxy = keep(Proxy(primary.port))
        urls = [url(standby.port, proxy.port), *[url(standby.port, primary.port)] * 2]
        with ThreadPoolExecutor(3) as pool:
            replicas = list(pool.map(lambda i: keep(Replica(tmp_path / str(i), urls[i])), range(3)))
        Stock(replicas[0].address).CreateMemory(spec={"name": "m", "key_bits": 64})

        load = Load(replicas)
        with load.running():
            for replica in replicas:
                load.await_progress()
                replica.restart(signal.SIGKILL)

            load.await_progress()
            proxy.cut()
            wait_until(lambda: not serving(replicas[0]))
            load.await_progress()
            proxy.heal()
            wait_until(lambda: serving(replicas[0]))

            load.await_progress()
            primary.crash()
            primary.start()

            load.await_progress()
            primary.crash()
            standby.promote()
            load.await_progress()

        replicas.append(keep(Replica(tmp_path / "new", urls[1])))
        wait_until(lambda: all(serving(replica) for replica in replicas))
        model = {id: key for writer in load.writers for id, key in writer.states[-1].items()}
        query = {
            "cues": texts(*(f"{key >> 1:016x}" for key in model.values())),
            "options": {"top": 9},
        }
        clients = [Stock(replica.address) for replica in replicas]
        items = [contents(client) for client in clients]
        answers = [client.Recall(memory="m", **query) for client in clients]
        assert {id: int(key, 16 if len(key) == 16 else 2) for id, key in items[0]} == model
        assert answers[0].revision == sum(writer.acknowledged for writer in load.writers)
        assert items == items[:1] * 4 and answers == answers[:1] * 4
