"""The Prometheus endpoint and the log."""

import http.client
import json
import random
import re
import signal
import socket
import subprocess
from contextlib import suppress

import grpc
import pytest
from harness import BIN, ENV, Server
from stock import Stock, texts


def metrics_address(server):
    return re.findall(r"metrics are at http://([^/]+)/metrics", server.log.read_text())[-1]


def scrape(server):
    """Each sample by its name and labels, such as 'engram_memory_items{memory="m"}'."""
    connection = http.client.HTTPConnection(metrics_address(server), timeout=30)
    connection.request("GET", "/metrics")
    lines = connection.getresponse().read().decode().splitlines()
    connection.close()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def verdicts(server):
    found = scrape(server).items()
    return {name.split('"')[1]: n for name, n in found if "verdicts_total" in name and n}


def test_calls_verdicts_items_ram_and_commits_are_counted(server):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 4})
    for key in "0000", "0011":
        stock.Store(memory="m", items=[{"key": {"text": key}}])
    stock.Recall(memory="m", cues=texts("0000", "0011", "0001", "1000", "????"))
    list(stock.StreamRecall([{"memory": "m", "cues": texts("0000")}] * 3))
    with pytest.raises(grpc.RpcError):
        stock.Recall(memory="absent", cues=texts("0000"))
    ram = stock.GetMemory(memory="m").memory.ram_bytes

    assert verdicts(server) == {"match": 5, "ambiguous": 1, "nearest": 1, "no_match": 1}
    expected = {
        'requests_total{method="Store",code="OK"}': 2,
        'requests_total{method="Recall",code="OK"}': 1,
        'requests_total{method="Recall",code="NOT_FOUND"}': 1,
        'requests_total{method="StreamRecall",code="OK"}': 3,
        'request_seconds_count{method="Recall"}': 2,
        'request_seconds_bucket{method="Recall",le="+Inf"}': 2,
        "commit_seconds_count": 2,
        "memories": 1,
        'memory_items{memory="m"}': 2,
        'memory_ram_bytes{memory="m"}': ram,
        "ram_bytes": ram + 4096,
        "requests_running": 0,
        "streams_open": 0,
    }
    found = scrape(server)
    assert {name: found["engram_" + name] for name in expected} == expected
    assert found["engram_commit_seconds_sum"] > 0

    stock.DropMemory(memory="m")
    assert not [name for name in scrape(server) if 'memory="m"' in name]


@pytest.mark.parametrize("form", ["FORM_TEXT", "FORM_PACKED"])
def test_a_result_that_spans_responses_counts_once(server, form):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 4})
    items = [{"id": str(i), "key": {"text": "0000"}, "payload": b"x" * 2**20} for i in range(9)]
    stock.Store(memory="m", items=items)
    ask = {"memory": "m", "cues": texts("0000", "0000"), "options": {"radius": 0}, "form": form}
    assert len(list(stock.StreamRecall([ask]))) > 4
    assert verdicts(server) == {"ambiguous": 2}


def free_port():
    """One that is free, as is the one 10,000 below it. The system hands out neither by itself."""
    for port in random.sample(range(20000, 32768), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(("127.0.0.1", port - 10000)).close()
            return port
    raise AssertionError("no port is free")


def test_the_default_port_follows_the_servers_and_gives_way(tmp_path, monkeypatch):
    port = free_port()
    with socket.create_server(("127.0.0.1", port)):
        listen = f"127.0.0.1:{port - 10000}"
        monkeypatch.setattr(subprocess, "Popen", with_listen(listen))
        with Server(tmp_path / "a") as server:
            assert metrics_address(server).startswith("127.0.0.1:")
            assert metrics_address(server) != f"127.0.0.1:{port}"
            assert scrape(server)["engram_memories"] == 0
    with Server(tmp_path / "b") as server:
        assert metrics_address(server) == f"127.0.0.1:{port}"


def with_listen(address, popen=subprocess.Popen):
    """A Popen that gives the harness's server another address."""
    return lambda words, **options: popen(
        [address if word == "127.0.0.1:0" else word for word in words], **options
    )


def test_a_chosen_port_that_is_taken_is_an_error(server, tmp_path):
    done = subprocess.run(
        [BIN / "engramd", "--listen", "127.0.0.1:0", "--data", tmp_path / "other"]
        + ["--metrics-listen", metrics_address(server)],
        capture_output=True,
        text=True,
        env=ENV,
        timeout=30,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "--metrics-listen" in done.stderr


def test_metrics_can_be_off(tmp_path):
    with Server(tmp_path / "data", "--metrics-listen", "off") as server:
        assert "metrics are" not in server.log.read_text()


def test_every_line_of_a_json_log_is_an_object(tmp_path):
    with Server(tmp_path / 'da"ta\\\n', "--log-format", "json") as server:
        # Protocol Buffers has its own complaint about a name that is not UTF-8.
        call = Stock(server.address).channel.unary_unary("/engram.v1.EngramService/GetMemory")
        with pytest.raises(grpc.RpcError):
            call(b"\x0a\x01\xff", timeout=30)
        assert server.stop(signal.SIGINT) == 0
    entries = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert all(list(entry) == ["time", "level", "message"] for entry in entries)
    assert any("UTF-8" in entry["message"] for entry in entries)
    assert entries[-1]["message"] == "stopping"
