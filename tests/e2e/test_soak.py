"""64 clients read, store and delete at a steady item count: no error but shed load, and flat RAM.

ENGRAM_TEST_SOAK_SECONDS sets the duration. `pytest -s` shows the figures.
"""

import os
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import grpc
from stock import Stock
from timing import LONGEST_WAIT

SECONDS = float(os.environ.get("ENGRAM_TEST_SOAK_SECONDS", 4))
CLIENTS = 64
BITS = 256
BATCH = 16
ITEMS_EACH = 512
CALLS_PER_CONNECTION = 500
# For each client in each fifth of the run, so that the first warms up a slow machine too.
FEWEST_STEPS = 4
# A short run is still warming up, and AddressSanitizer holds on to what is freed.
MOST_GROWTH = float("inf") if "ASAN_OPTIONS" in os.environ else 1.1 if SECONDS >= 60 else 2


def pattern(number):
    return {"bits": number.to_bytes(BITS // 8)}


class Client:
    """Has a connection and ids of its own, and so knows what each answer must be."""

    def __init__(self, address, number):
        self.address = address
        self.name = str(number)
        self.random = random.Random(number)
        self.keys = {}
        self.counts = Counter()
        self.connect()
        self.store(self.new_ids(ITEMS_EACH))

    def connect(self):
        self.stock = Stock(self.address)
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.stock.channel = grpc.insecure_channel(self.address, options)
        # Debian's gRPC can misread errno, and fail a first try, while other threads connect too.
        grpc.channel_ready_future(self.stock.channel).result(LONGEST_WAIT)
        self.methods = {}

    def call(self, name, memory="exact", **fields):
        if name not in self.methods:
            self.methods[name] = getattr(self.stock, name)
        method, request = self.methods[name], {"memory": memory, **fields}
        while True:
            try:
                streamed = name.startswith("Stream")
                (reply,) = method([request]) if streamed else [method(**request)]
            except grpc.RpcError as error:
                assert ("engram-shed", "1") in error.trailing_metadata(), error
                self.counts["shed"] += 1
                continue
            self.counts[name] += 1
            if self.counts.total() % CALLS_PER_CONNECTION == 0:
                self.stock.channel.close()
                self.connect()
            return reply

    def new_ids(self, count):
        return [f"{self.name}-{self.random.getrandbits(64):x}" for _ in range(count)]

    def some_ids(self):
        return self.random.sample(list(self.keys), BATCH)

    def store(self, ids):
        self.keys |= {i: self.random.getrandbits(BITS) for i in ids}
        items = [
            {"id": i, "key": pattern(self.keys[i]), "payload": bytes(self.keys[i] % 200)}
            for i in ids
        ]
        assert self.call("Store", items=items).ids == ids

    def recall(self):
        ids = self.some_ids()
        cues = [pattern(self.keys[i] ^ 0b10101 << self.random.randrange(BITS - 4)) for i in ids]
        reply = self.call(self.random.choice(["Recall", "StreamRecall"]), cues=cues)
        best = [result.matches[0] for result in reply.results]
        assert [(match.item.id, match.distance) for match in best] == [(i, 3) for i in ids]

    def get(self):
        ids = self.some_ids()
        items = self.call("GetItems", ids=ids).items
        assert [int(item.key.text, 2) for item in items] == [self.keys[i] for i in ids]

    def replace(self):
        self.store(self.some_ids())

    def delete_and_store(self):
        ids = self.some_ids()
        assert self.call("DeleteItems", ids=ids).deleted == [True] * BATCH
        for i in ids:
            del self.keys[i]
        self.store(self.new_ids(BATCH))

    def learn_and_complete(self):
        key = pattern(self.random.getrandbits(BITS))
        self.call("Store", "delta", items=[{"id": self.name, "key": key}])
        (result,) = self.call("Complete", "delta", cues=[key]).results
        assert result.matches[0].item.id == self.name

    def run(self, until):
        steps = [self.recall, self.get, self.replace, self.delete_and_store]
        steps.append(self.learn_and_complete)
        taken = 0
        while taken < FEWEST_STEPS or time.monotonic() < until:
            self.random.choices(steps, weights=[50, 15, 15, 18, 2])[0]()
            taken += 1


def resident_mib(process):
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def test_many_clients_meet_no_error_and_memory_stays_flat(server):
    server.run("create", "exact", "--key-bits", BITS)
    server.run("create", "delta", "--key-bits", BITS, "--model", "delta")
    fifths, peak = [], 0
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = list(pool.map(lambda number: Client(server.address, number), range(CLIENTS)))
        for _ in range(5):
            until = time.monotonic() + SECONDS / 5
            runs = [pool.submit(client.run, until) for client in clients]
            samples = [resident_mib(server.process)]
            while wait(runs, timeout=SECONDS / 200).not_done:
                samples.append(resident_mib(server.process))
            for run in runs:
                run.result()
            fifths.append(statistics.median(samples))
            peak = max(peak, *samples)
    for client in clients:
        client.stock.channel.close()
    counts = sum((client.counts for client in clients), Counter())

    print(f"{counts.total()} calls in {SECONDS:g} s: {dict(counts)}")
    print(f"median RSS by fifths: {[round(mib, 1) for mib in fifths]} MiB; peak {peak:.1f}")
    assert fifths[-1] <= fifths[1] * MOST_GROWTH
    assert server.json("info", "exact")[0]["items"] == CLIENTS * ITEMS_EACH
    assert "error" not in server.log.read_text()
