"""Pairs and groups that take many responses: their size, their progress, and cancelling them."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest
from doors import DOORS
from harness import ENV, Server
from packaged import engram
from stock import Stock
from test_metrics import scrape

# Their ids fill more than one response, and their pairs are too many ever to be listed.
TWINS = [f"{i:040}" for i in range(120_000)]


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("twins") / "data") as server:
        with engram.Client(server.address) as client:
            memory = client.create_memory("m", key_bits=16)
            memory.store_many([1, 1, *[2] * len(TWINS), 3, 3], ids=["a", "b", *TWINS, "c", "d"])
        yield server


def wait_until_idle(server):
    deadline = time.monotonic() + 120
    while scrape(server)["engram_streams_open"] or scrape(server)["engram_requests_running"]:
        assert time.monotonic() < deadline, "the server is still at work"
        time.sleep(0.01)


@pytest.mark.parametrize("kind", DOORS)
def test_a_group_may_be_larger_than_a_response(twins, kind):
    door = kind(twins)
    door.memory = engram.Client(twins.address).memory("m")
    assert door.groups() == [["a", "b"], TWINS, ["c", "d"]]


def test_python_streams_whole_groups_and_reports_progress(twins):
    reports = []
    memory = engram.Client(twins.address).memory("m")
    parts = list(memory.stream_groups(progress=lambda *both: reports.append(both)))
    assert [list(part) for part in parts] == [[["a", "b"]], [TWINS, ["c", "d"]]]
    assert reports == sorted(reports) and reports[-1] == (len(TWINS) + 4,) * 2


def test_a_stock_client_cancels(twins):
    responses = Stock(twins.address).Pairs(memory="m")
    assert next(responses).total == len(TWINS) + 4
    responses.cancel()
    wait_until_idle(twins)


def test_python_cancels_by_closing_or_raising(twins):
    memory = engram.Client(twins.address).memory("m")
    stream = memory.stream_pairs()
    assert next(stream)[0] == engram.Pair("a", "b", 0)
    stream.close()
    wait_until_idle(twins)

    def interrupt(done, total):
        raise KeyboardInterrupt

    # The exception is kept, and with it the frames that held the call.
    with pytest.raises(KeyboardInterrupt) as kept:
        memory.pairs(progress=interrupt)
    wait_until_idle(twins)
    assert kept.traceback


def test_ctrl_c_cancels(twins):
    command = twins.command("pairs", "m", "--json")
    with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE, text=True) as process:
        assert json.loads(process.stdout.readline()) == {"a": "a", "b": "b", "distance": 0}
        process.send_signal(signal.SIGINT)
        process.stdout.read()
    assert process.returncode == -signal.SIGINT
    wait_until_idle(twins)


def test_a_terminal_shows_progress(twins):
    screen, terminal = pty.openpty()
    command = twins.command("pairs", "m")
    with subprocess.Popen(command, env=ENV, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"left" not in shown:
            shown += os.read(screen, 1000)
        process.terminate()
    os.close(screen)
    assert shown.startswith(b"\rcomparing [")
