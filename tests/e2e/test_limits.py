"""What the server does at its limits: size, RAM, overload, stalled callers and signals."""

import os
import queue
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode
from harness import BIN, ENV, SANITIZED, Server
from stock import Stock, texts
from test_metrics import scrape
from timing import LONGEST_WAIT, wait_until, with_short_timeout

ITEM = {"key": {"text": "0" * 8}}


def refusal(call, *arguments, **fields):
    with pytest.raises(grpc.RpcError) as caught:
        reply = call(*arguments, **fields)
        if isinstance(reply, grpc.Call):
            list(reply)
    return caught.value


def was_shed(error):
    shed = dict(error.trailing_metadata()).get("engram-shed")
    return (error.code(), shed) == (StatusCode.UNAVAILABLE, "1")


def await_metric(server, name, value):
    wait_until(lambda: scrape(server)["engram_" + name] == value)


def random_patterns(count, seed, width=1024):
    return {"width": width, "bits": random.Random(seed).randbytes(count * width // 8)}


def one_thread_server(tmp_path, *flags):
    """However many cores there are, a long call stays long here."""
    return Server(tmp_path / "data", "--threads", "1", *flags)


@contextmanager
def long_call(server, streamed=False):
    """Keeps the server working on one call, of minutes, which is cancelled on leaving."""
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "slow", "key_bits": 1024, "model": "MODEL_HEBB"})
    stock.Store(memory="slow", packed_items={"keys": random_patterns(1000, 1)})
    request = {"memory": "slow", "packed_cues": random_patterns(65536, 2)}
    with ThreadPoolExecutor() as pool:
        if streamed:
            call = pool.submit(refusal, stock.StreamComplete, [request])
        else:
            call = pool.submit(refusal, stock.Complete, timeout=600, **request)
        try:
            # Only a request that has been admitted claims RAM for its 8 MiB of cues.
            wait_until(lambda: scrape(server)["engram_ram_working_bytes"] > 8 * 2**20)
            assert scrape(server)["engram_requests_running"] == 1
            yield
        finally:
            stock.channel.close()
        assert call.result().code() == StatusCode.CANCELLED


@contextmanager
def stalled_export(server):
    """An export of memory "big" whose reader takes one byte and then no more."""
    with subprocess.Popen(
        server.command("export", "big"), stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=ENV
    ) as reader:
        try:
            assert os.read(reader.stdout.fileno(), 1)
            yield reader
        finally:
            reader.kill()


def fill_big(stock):
    """Far more than flow control lets through to a reader who has stopped."""
    stock.CreateMemory(spec={"name": "big", "key_bits": 8})
    for batch in range(4):
        items = [{**ITEM, "id": f"{batch}.{i}", "payload": b"x" * 2**20} for i in range(24)]
        stock.Store(memory="big", items=items)


def test_what_is_at_a_limit_is_taken_and_one_more_is_refused(server):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 8})

    def store(**fields):
        return stock.Store(memory="m", items=[{**ITEM, **fields}])

    for limit, attempt in [
        (65536, lambda n: stock.CreateMemory(spec={"name": "k", "key_bits": n})),
        (65536, lambda n: stock.CreateMemory(spec={"name": "v", "key_bits": 1, "value_bits": n})),
        (128, lambda n: stock.CreateMemory(spec={"name": "n" * n, "key_bits": 1})),
        (255, lambda n: store(id="i" * n)),
        (2**20, lambda n: store(payload=b"p" * n)),
        (64, lambda n: store(tags=[str(i) for i in range(n)])),
        (255, lambda n: store(tags=["t" * n])),
        (65536, lambda n: stock.DeleteItems(memory="m", ids=["x"] * n)),
    ]:
        error = refusal(attempt, limit + 1)
        assert error.code() == StatusCode.INVALID_ARGUMENT
        assert str(limit) in error.details()
        attempt(limit)
    for id in "i" * 127, "i" * 128, "é" * 127:  # a length of 128 takes two bytes on the wire
        assert store(id=id).ids == [id]
    error = refusal(stock.Store, memory="m", items=[{**ITEM, "payload": b"p" * 2**20}] * 33)
    assert error.code() == StatusCode.INVALID_ARGUMENT
    assert "split the batch" in error.details()


def test_the_number_of_memories_is_limited(server):
    stock = Stock(server.address)
    create = stock.CreateMemory
    for i in range(10_000):
        create(spec={"name": str(i), "key_bits": 1})
    error = refusal(create, spec={"name": "more", "key_bits": 1})
    assert error.code() == StatusCode.RESOURCE_EXHAUSTED
    assert "10000 memories" in error.details()
    stock.DropMemory(memory="0")
    create(spec={"name": "more", "key_bits": 1})


def test_past_max_memory_stores_are_refused_and_reads_and_deletes_go_on(tmp_path):
    def item(i):
        return {**ITEM, "id": str(i), "payload": b"x" * 2**20}

    with Server(tmp_path / "data", "--max-memory", "8MiB") as server:
        stock = Stock(server.address)
        stock.CreateMemory(spec={"name": "m", "key_bits": 8})
        stock.Store(memory="m", items=[item(i) for i in range(6)])
        error = refusal(stock.Store, memory="m", items=[item(i) for i in range(6, 9)])
        assert error.code() == StatusCode.RESOURCE_EXHAUSTED
        assert "--max-memory" in error.details()

        # What no longer fits is still loaded.
        server.flags = ("--max-memory", "4MiB")
        server.restart()
        stock = Stock(server.address)
        assert refusal(stock.Store, memory="m", items=[ITEM]).code() == error.code()
        assert stock.GetMemory(memory="m").memory.items == 6
        assert stock.Recall(memory="m", cues=texts("0" * 8)).results[0].matches[0].item.id == "0"
        assert all(stock.DeleteItems(memory="m", ids=list("01234")).deleted)
        wait_until(lambda: scrape(server)["engram_ram_bytes"] < 2 * 2**20)
        stock.Store(memory="m", items=[item(9)])


def cpu_ticks(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return int(fields[13]) + int(fields[14])


def is_asleep(server):
    states = []
    for thread in Path(f"/proc/{server.process.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            states.append((thread / "stat").read_text().rpartition(") ")[2][0])
    return "R" not in states


def test_a_cancelled_call_stops_using_the_cpu(tmp_path):
    with Server(tmp_path / "data", "--threads", "2") as server:
        with long_call(server):
            start = cpu_ticks(server)
            wait_until(lambda: cpu_ticks(server) > start + 10)
        await_metric(server, "requests_running", 0)
        assert scrape(server)['engram_requests_total{method="Complete",code="CANCELLED"}'] == 1
        start = cpu_ticks(server)
        wait_until(lambda: is_asleep(server))
        assert cpu_ticks(server) - start < 10


def test_abandoned_writes_to_a_delta_memory_stop_and_change_nothing(tmp_path):
    # Under a sanitizer, the larger takes minutes to solve.
    width, count = (640, 600) if SANITIZED else (2048, 2000)
    with one_thread_server(tmp_path) as server:
        stock = Stock(server.address)
        stock.CreateMemory(spec={"name": "d", "key_bits": width, "model": "MODEL_DELTA"})
        start = cpu_ticks(server)
        stored = stock.Store(memory="d", packed_items={"keys": random_patterns(count, 1, width)})
        whole_solve = cpu_ticks(server) - start

        # One thread cannot do more than a twentieth of a solve in this time.
        timeout = whole_solve / os.sysconf("SC_CLK_TCK") / 20
        start = cpu_ticks(server)
        for id in stored.ids[:3]:
            error = refusal(stock.DeleteItems, memory="d", ids=[id], timeout=timeout)
            assert error.code() == StatusCode.DEADLINE_EXCEEDED
        await_metric(server, "requests_running", 0)
        # Each of the three would solve afresh.
        assert cpu_ticks(server) - start < whole_solve
        assert stock.GetMemory(memory="d").memory.items == count


def test_overload_is_shed_before_any_work_and_says_so(tmp_path):
    with one_thread_server(tmp_path, "--max-requests", "1") as server:
        stock = Stock(server.address)
        stock.CreateMemory(spec={"name": "m", "key_bits": 8})
        with long_call(server):
            error = refusal(stock.Store, memory="m", items=[ITEM])
            assert was_shed(error)
            assert ("engram-kind", "overloaded") in error.trailing_metadata()
            assert was_shed(refusal(stock.StreamStore, [{"memory": "m", "items": [ITEM]}]))
            assert was_shed(refusal(stock.Recall, memory="m", cues=texts("0" * 8)))
            assert Stock(server.address, "grpc.health.v1.Health").Check().status == 1
            assert scrape(server)["engram_requests_shed_total"] == 3
        await_metric(server, "requests_running", 0)
        assert stock.GetMemory(memory="m").memory.items == 0


def test_the_client_repeats_a_write_that_was_shed(tmp_path):
    def drop(timeout):
        done = server.run("drop", "m", "--yes", f"--timeout={timeout}", status=3)
        assert "overloaded" in done.stderr

    with one_thread_server(tmp_path, "--max-requests", "1") as server, ThreadPoolExecutor() as pool:
        server.run("create", "m", "--key-bits", 32)
        keys = "".join(f"{i:08x}\n" for i in range(100_000))
        with long_call(server):
            with_short_timeout(drop, 0.2)
            store = pool.submit(server.run, "store", "m", "--file", "-", input=keys)
            create = pool.submit(server.run, "create", "n", "--key-bits", 8)
            shed = 'engram_requests_total{method="CreateMemory",code="UNAVAILABLE"}'
            wait_until(lambda: scrape(server).get(shed, 0) > 1)
        store.result()
        create.result()
        assert [memory["items"] for memory in server.json("list")] == [100_000, 0, 1000]


def test_a_stalled_reader_blocks_no_one_and_gives_way_to_new_streams(tmp_path):
    with Server(tmp_path / "data", "--max-requests", "1", "--max-streams", "1") as server:
        fill_big(Stock(server.address))
        with stalled_export(server):
            server.run("delete", "big", "0.0")
            assert scrape(server)["engram_streams_ended_total"] == 0
            server.run("store", "big", "1" * 8)  # which needs the only stream
            assert scrape(server)["engram_streams_ended_total"] == 1
            await_metric(server, "requests_running", 0)


def test_a_stalled_reader_loses_its_stream_and_is_told(server):
    fill_big(Stock(server.address))
    # The timeout also holds for a request to arrive, which those above might not have met.
    server.flags = ("--stall-timeout", "500ms")
    server.restart()
    with stalled_export(server) as reader:
        await_metric(server, "streams_open", 0)
        await_metric(server, "requests_running", 0)
        # A reader that is slow to take even the first response has tried again.
        found = scrape(server)
        tries = found['engram_request_seconds_count{method="ExportItems"}']
        assert found["engram_streams_ended_total"] == tries >= 1
        assert b"--stall-timeout" in reader.communicate(timeout=LONGEST_WAIT)[1]
        assert reader.returncode == 3


def test_streams_past_the_limit_are_shed_while_the_others_are_busy(tmp_path):
    with one_thread_server(tmp_path, "--max-streams", "1") as server:
        stock = Stock(server.address)
        stock.CreateMemory(spec={"name": "m", "key_bits": 8})
        # A stream that has ended leaves its place free at once.
        assert len(list(stock.StreamRecall([{"memory": "m", "cues": texts("0" * 8)}] * 2))) == 2
        assert len(list(stock.ExportItems(memory="m"))) == 1
        with long_call(server, streamed=True):
            assert was_shed(refusal(stock.ExportItems, memory="m"))


def test_an_idle_stream_that_gives_way_is_told_that_nothing_more_was_done(tmp_path):
    with Server(tmp_path / "data", "--max-streams", "1") as server:
        stock = Stock(server.address)
        stock.CreateMemory(spec={"name": "m", "key_bits": 8})
        requests = queue.Queue()
        replies = stock.StreamStore(iter(requests.get, None))
        for _ in range(2):
            last_request = time.monotonic()
            requests.put({"memory": "m", "items": [ITEM]})
            next(replies)
        server.run("export", "m")
        assert time.monotonic() - last_request >= 2  # a shorter pause counts as busy
        assert was_shed(refusal(list, replies))
        requests.put(None)


def test_sigterm_ends_a_start_that_has_not_finished(tmp_path):
    # Reading this token holds the start up, as a long load would.
    os.mkfifo(tmp_path / "token")
    words = [BIN / "engramd", "--listen", "127.0.0.1:0", "--token-file", "token"]
    with subprocess.Popen(words, cwd=tmp_path, env=ENV) as process, open(tmp_path / "token", "w"):
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=LONGEST_WAIT) == 0
