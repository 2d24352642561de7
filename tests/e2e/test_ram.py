"""The server's peak RAM stays under 4/3 of --max-memory, whatever its callers do."""

import queue
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from harness import SANITIZED, Server
from stock import FACTORY, POOL, Stock, texts
from test_limits import ITEM, refusal, was_shed
from test_metrics import scrape
from timing import wait_until

MIB = 2**20
LIMIT = 384 * MIB
with_millions_of_items = pytest.mark.skipif(
    SANITIZED, reason="it measures the process's own RAM, on a load that a sanitizer makes too slow"
)


def rss(server, field="VmRSS"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    # A sanitizer's own RAM swamps the server's.
    return 0 if SANITIZED else int(re.search(field + r":\s*(\d+)", status)[1]) * 1024


def check_peak(server):
    print(f"peak: {rss(server, 'VmHWM') / MIB:.0f} MiB")
    assert rss(server, "VmHWM") < LIMIT * 4 // 3


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data", "--max-memory", "384MiB") as running:
        yield running
        check_peak(running)


def store_in_turn(stock, memory, items):
    """A nearly full server sheds a store at once if a merge needs the RAM first. It is repeated."""
    while True:
        try:
            return stock.Store(memory=memory, packed_items=items)
        except grpc.RpcError as error:
            if not was_shed(error) or "waited" in error.details():
                raise


def fill(stock, batch, memory="m"):
    """Stores batch(0), batch(1) and so on until one is refused. Returns how many were taken."""
    for number in range(10_000):
        try:
            store_in_turn(stock, memory, batch(number))
        except grpc.RpcError as error:
            assert error.code() == StatusCode.RESOURCE_EXHAUSTED, error.details()
            assert "--max-memory" in error.details()
            return number
    raise AssertionError("it was never refused")


def keys(number, count, width):
    return {"bits": np.random.default_rng(number).bytes(count * width // 8)}


def large_items(number, count=8):
    ids = [f"large {number}.{i}" for i in range(count)]
    return {"ids": ids, "keys": {"bits": bytes(count)}, "payloads": [b"x" * MIB] * count}


def fill_with_ballast(stock):
    stock.CreateMemory(spec={"name": "ballast", "key_bits": 8})
    return fill(stock, large_items, "ballast")


def store_a_million(stock):
    """Returns the keys of a new memory "m", in which each item's id is its position."""
    stock.CreateMemory(spec={"name": "m", "key_bits": 64})
    for number in range(16):
        ids = map(str, range(number << 16, (number + 1) << 16))
        stock.Store(memory="m", packed_items={"ids": ids, "keys": keys(number, 1 << 16, 64)})
    stored = b"".join(keys(number, 1 << 16, 64)["bits"] for number in range(16))
    return np.frombuffer(stored, np.uint8).reshape(-1, 8)


def nearest_first(stored):
    """The positions of all keys, in the order of matches for a cue of zeros."""
    return np.argsort(np.unpackbits(stored, axis=1).sum(axis=1), kind="stable")


@with_millions_of_items
def test_a_server_filled_with_keys_goes_on_working_and_restarts(server):
    def batch(number, seed=0):
        ids = [f"{number}.{i}" for i in range(32768)]
        return {"ids": ids, "keys": keys(number + seed, 32768, 256)}

    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 256})
    batches = fill(stock, batch)
    assert scrape(server)["engram_ram_bytes"] > 0.95 * LIMIT
    # Replacing needs no more room than there is, since the old items go.
    stock.DeleteItems(memory="m", ids=batch(0)["ids"])
    for number in range(1, batches, 4):
        assert set(store_in_turn(stock, "m", batch(number, 1000)).fates) == {2}
    check_peak(server)
    server.restart()
    memory = Stock(server.address).GetMemory(memory="m").memory
    assert (memory.items, memory.unloaded) == ((batches - 1) * 32768, False)


@pytest.mark.parametrize("tags", [lambda n: [f"a{n}", f"b{n}", f"c{n}"], lambda n: "abcdefghijkl"])
@with_millions_of_items
def test_a_server_filled_with_tagged_items_restarts(server, tags):
    def batch(number):
        numbers = range(number * 16384, (number + 1) * 16384)
        return {"keys": keys(number, 16384, 1024), "tags": [{"tags": tags(n)} for n in numbers]}

    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 1024})
    batches = fill(stock, batch)
    check_peak(server)
    server.restart()
    assert server.json("list")[0]["items"] == batches * 16384
    assert server.json("recall", "m", "0" * 1024, "--tag", tags(5)[1])[0]["matches"]


@pytest.mark.parametrize("form", ["FORM_TEXT", "FORM_PACKED"])
@with_millions_of_items
def test_many_calls_that_match_everything_are_all_answered_by_a_full_server(server, form):
    stock = Stock(server.address)
    best = str(nearest_first(store_a_million(stock))[0])
    fill_with_ballast(stock)

    def recall(_):
        reply = stock.Recall(
            memory="m", cues=texts("0" * 64) * 4, options={"radius": 64}, form=form
        )
        if form == "FORM_PACKED":
            return reply.packed_results.items.ids[0], len(reply.packed_results.truncated)
        return reply.results[0].matches[0].item.id, sum(r.truncated for r in reply.results)

    answers = []

    def await_turn(turn):
        """On a slow machine the line outlasts the longest wait, but it must keep moving."""
        while True:
            answered = len(answers)
            try:
                return answers.append(recall(turn))
            except grpc.RpcError as error:
                assert was_shed(error) and "waited" in error.details(), error.details()
                assert len(answers) > answered

    with ThreadPoolExecutor(40) as pool:
        list(pool.map(await_turn, range(40)))
    assert answers == [(best, 4)] * 40


@with_millions_of_items
def test_readers_that_pause_hold_little_and_still_get_every_match(server):
    stock = Stock(server.address)
    expected = nearest_first(store_a_million(stock))
    request = {"memory": "m", "packed_cues": {"bits": bytes(8)}, "options": {"radius": 64}}
    streams = [Stock(server.address).StreamRecall([request]) for _ in range(40)]
    firsts = [next(stream) for stream in streams]
    for first, stream in [(firsts[0], streams[0]), (firsts[-1], streams[-1])]:
        ids = [int(id) for reply in (first, *stream) for id in reply.packed_results.items.ids]
        assert np.array_equal(ids, expected)
    for stream in streams:
        stream.cancel()
    wait_until(lambda: scrape(server)["engram_ram_working_bytes"] == 0)


def test_idle_streams_keep_nothing_of_their_last_request(server):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 8})
    request = {"memory": "m", "packed_items": large_items(0, 30)}
    requests = [queue.Queue() for _ in range(20)]
    streams = []
    for waiting in requests:
        waiting.put(request)
        streams.append(stock.StreamStore(iter(waiting.get, None)))
        assert len(next(streams[-1]).ids) == 30
    wait_until(lambda: rss(server) < 128 * MIB)
    for waiting, stream in zip(requests, streams, strict=True):
        waiting.put(None)
        assert not list(stream)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("streamed", [False, True])
def test_large_requests_that_arrive_at_once_are_handled_or_shed(server, streamed, full):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 8})
    request = {"memory": "m", "packed_items": large_items(0, 12)}
    stock.Store(**request)
    if full:
        fill_with_ballast(stock)

    def store(_):
        own = Stock(server.address)
        while True:
            try:
                return len(
                    (next(own.StreamStore([request])) if streamed else own.Store(**request)).ids
                )
            except grpc.RpcError as error:
                assert was_shed(error), error.details()

    with ThreadPoolExecutor(60) as pool:
        assert set(pool.map(store, range(60))) == {12}


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_compressed_requests_are_unpacked_within_the_limits(server, compression):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 8})
    store = stock.channel.unary_unary("/engram.v1.EngramService/Store")
    request = FACTORY.GetPrototype(POOL.FindMessageTypeByName("engram.v1.StoreRequest"))

    def send(count):
        message = request(memory="m", packed_items=large_items(0, count)).SerializeToString()
        try:
            return bool(store(message, compression=compression))
        except grpc.RpcError as error:
            return was_shed(error) or error.details()

    assert send(30) is True
    assert stock.GetItems(memory="m", ids=["large 0.29"]).items[0].payload == b"x" * MIB
    assert "split the batch" in send(600)
    with ThreadPoolExecutor(30) as pool:
        assert set(pool.map(send, [30] * 30)) == {True}


@with_millions_of_items
def test_readers_and_writers_of_a_full_server_do_not_wait_for_each_other_for_ever(server):
    def batch(number, seed=0):
        return {
            "ids": [f"{number}.{i}" for i in range(16384)],
            "keys": keys(number + seed, 16384, 64),
        }

    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 64})
    batches = fill(stock, batch)
    stock.DeleteItems(memory="m", ids=batch(0)["ids"] + batch(1)["ids"])

    def work(turn):
        if turn % 2:
            stock.Store(memory="m", packed_items=batch(2 + turn * 7 % (batches - 2), 1000 + turn))
        else:
            stock.Recall(memory="m", packed_cues=keys(turn, 2, 64), options={"radius": 30})

    def attempt(turn):
        """A call that is shed to let another go ahead is shed at once, and may be repeated."""
        while True:
            try:
                return work(turn)
            except grpc.RpcError as error:
                assert was_shed(error), error.details()
                assert "waited" not in error.details()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, range(64)))


def test_a_full_server_keeps_the_room_to_delete_from_a_network_and_to_load_it(server):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "n", "key_bits": 32768, "model": "MODEL_WILLSHAW"})
    stored = stock.Store(memory="n", packed_items={"keys": keys(0, 2, 32768)})
    assert fill_with_ballast(stock) > 20
    assert stock.DeleteItems(memory="n", ids=stored.ids[:1]).deleted == [True]
    check_peak(server)
    server.restart()
    assert not any(memory.get("unloaded") for memory in server.json("list"))


@pytest.mark.skipif(SANITIZED, reason="it takes the process's own RAM to notice")
def test_a_request_far_past_the_limit_is_ended_before_it_has_arrived(server):
    stock = Stock(server.address)
    error = refusal(stock.channel.unary_unary("/engram.v1.EngramService/Store"), bytes(600 * MIB))
    assert "32 MiB" in error.details()
    assert not stock.ListMemories().memories


def test_a_request_that_would_swell_when_parsed_is_refused(server):
    stock = Stock(server.address)
    empty_items = b"\x12\x00" * (15 * MIB)
    error = refusal(stock.channel.unary_unary("/engram.v1.EngramService/Store"), empty_items)
    assert error.code() == StatusCode.RESOURCE_EXHAUSTED
    assert "smaller batches" in error.details()


def test_a_paused_export_gives_way_when_its_old_revision_fills_the_server(server):
    stock = Stock(server.address)
    batches = fill_with_ballast(stock)
    export = Stock(server.address).ExportItems(memory="ballast")
    next(export)
    stock.DropMemory(memory="ballast")
    # A merge in progress keeps the memory itself for a moment longer.
    wait_until(lambda: scrape(server)["engram_ram_working_bytes"] > 0.9 * LIMIT)
    assert fill_with_ballast(stock) == batches
    error = refusal(list, export)
    assert error.code() == StatusCode.UNAVAILABLE
    assert "--max-memory" in error.details()


def test_deleting_the_large_items_of_a_full_server_makes_room_at_once(server):
    def mixed(number):
        batch = large_items(number)
        batch["ids"] += [f"small {number}.{i}" for i in range(80)]
        return {**batch, "keys": {"bits": bytes(88)}, "payloads": batch["payloads"] + [b""] * 80}

    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 8})
    batches = fill(stock, mixed)
    # One in eight is too few for an ordinary merge.
    stock.DeleteItems(memory="m", ids=[f"large {number}.0" for number in range(batches)])
    more = fill(stock, lambda number: large_items(1000 + number))
    assert more >= batches // 8
    numbers = [*range(batches), *range(1000, 1000 + more)]
    stock.DeleteItems(memory="m", ids=[id for n in numbers for id in large_items(n)["ids"]])
    wait_until(lambda: scrape(server)["engram_ram_bytes"] < 8 * MIB and rss(server) < 96 * MIB)
    assert stock.GetMemory(memory="m").memory.items == 80 * batches


def store_too_much(server):
    """Makes memories of about 200, 300 and 0 MiB."""
    stock = Stock(server.address)
    for name, batches in [("large", 38), ("medium", 25), ("small", 0)]:
        stock.CreateMemory(spec={"name": name, "key_bits": 8})
        for number in range(batches):
            stock.Store(memory=name, packed_items=large_items(number))
    stock.Store(memory="small", items=[ITEM])


def check_unloaded(server):
    stock = Stock(server.address)
    listed = {memory["name"]: memory for memory in server.json("list")}
    assert [name for name in listed if listed[name].get("unloaded")] == ["large"]
    assert listed["large"]["items"] == 304
    assert listed["large"]["ram_bytes"] == pytest.approx(304 * MIB, rel=0.01)
    assert scrape(server)["engram_memories_unloaded"] == 1
    assert re.search(r'"large" is not loaded.* 304\.\d MiB', server.log.read_text())
    for error in [
        refusal(stock.Recall, memory="large", cues=texts("0" * 8)),
        refusal(stock.Store, memory="large", items=[ITEM]),
        refusal(stock.DeleteItems, memory="large", ids=["large 0.0"]),
        refusal(stock.GetItems, memory="large", ids=["large 0.0"]),
        refusal(stock.ListItems, memory="large"),
        refusal(stock.ExportItems, memory="large"),
        refusal(stock.StreamWeights, memory="large"),
        refusal(stock.Pairs, memory="large"),
        refusal(stock.Groups, memory="large"),
        refusal(stock.Backup),
    ]:
        assert error.code() == StatusCode.RESOURCE_EXHAUSTED
        assert re.search(r'"large" is not loaded.* 304\.\d MiB', error.details())
    for name in "small", "medium":
        assert stock.Recall(memory=name, cues=texts("0" * 8)).results[0].matches


@pytest.mark.parametrize("dropped", ["large", "medium"])
def test_a_memory_that_no_longer_fits_is_named_and_the_others_are_served(tmp_path, dropped):
    with Server(tmp_path / "data") as server:
        store_too_much(server)
        server.flags = ("--max-memory", "384MiB")
        server.restart()
        check_unloaded(server)
        server.run("drop", dropped, "--yes")
        kept = "medium" if dropped == "large" else "large"
        assert Stock(server.address).GetItems(memory=kept, ids=["large 24.7"]).found == [True]
        assert not any(memory.get("unloaded") for memory in server.json("list"))
        check_peak(server)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer maps far more than any such limit")
def test_so_it_is_when_the_machine_has_less_than_the_limit_says(tmp_path, monkeypatch):
    with Server(tmp_path / "data") as server:
        store_too_much(server)
        server.stop()
        limit = (resource.RLIMIT_DATA, (540 * MIB, 540 * MIB))
        popen = subprocess.Popen
        with monkeypatch.context() as patch:
            patch.setattr(
                subprocess,
                "Popen",
                lambda *words, **options: popen(
                    *words, preexec_fn=lambda: resource.setrlimit(*limit), **options
                ),
            )
            server.start()
        check_unloaded(server)
