"""The Python client under faults, with several servers, and with tokens and TLS."""

import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from harness import BIN, ENV, Server
from packaged import engram, run
from timing import LONGEST_WAIT, wait_until, with_short_timeout

TOKEN = "0123456789abcdef"


class Relay(grpc.GenericRpcHandler):
    """Passes calls on to a server. `faults` lists what befalls the next calls of a method."""

    def __init__(self, address, serving=True):
        self.health = b"\x08\x01" if serving else b"\x08\x02"
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.faults = {}
        self.calls = []
        self.server = grpc.server(
            ThreadPoolExecutor(8), [self], options=[("grpc.max_receive_message_length", -1)]
        )
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def service(self, details):
        name = details.method.rpartition("/")[2]

        def relay(request, context):
            self.calls.append(name)
            fault = self.faults[name].pop(0) if self.faults.get(name) else None
            if fault == "shed":
                context.set_trailing_metadata([("engram-shed", "1")])
            else:
                for count, response in enumerate(
                    self.channel.unary_stream(details.method)(request)
                ):
                    if fault == "lose" or (fault == "cut" and count == 1):
                        break
                    yield response
            if fault:
                context.abort(grpc.StatusCode.UNAVAILABLE, fault)

        return grpc.unary_stream_rpc_method_handler(self.watch if name == "Watch" else relay)

    def watch(self, _, context):
        ended = threading.Event()
        if context.add_callback(ended.set):
            yield self.health
            ended.wait()


@pytest.fixture
def relay(server):
    running = Relay(server.address)
    with engram.Client(running.address) as client:
        running.memory = client.create_memory("m", key_bits=32)
        yield running
    running.server.stop(0)


def test_a_write_is_repeated_only_if_it_was_shed(relay):
    relay.faults["Store"] = ["shed", "shed", None, "lose"]
    with pytest.raises(engram.UnavailableError) as caught:
        relay.memory.store_many(np.arange(100_000, dtype=np.uint32))
    error = caught.value
    assert relay.calls.count("Store") == 4
    assert error.acknowledged == 32768 and error.in_doubt > 0
    assert relay.memory.info().items == error.acknowledged + error.in_doubt

    relay.faults["DeleteItems"] = ["lose"]
    with pytest.raises(engram.UnavailableError) as caught:
        relay.memory.delete_many(["a", "b"])
    assert (caught.value.in_doubt, relay.calls.count("DeleteItems")) == (2, 1)


def test_a_first_request_counts_each_shift(relay):
    with engram.Client(relay.address) as client:
        for bits, shifts, unless_within, first in (
            (64, None, 0, 4096),
            (64, 15, None, 4096),
            (64, 15, 0, 4096 // 31),
            (16384, 15, 0, 2048 // 31),
        ):
            memory = client.create_memory(f"m{first}-{shifts}", key_bits=bits, shifts=shifts)
            relay.faults["Store"] = ["lose"]
            with pytest.raises(engram.UnavailableError) as caught:
                memory.store_many(np.zeros((4096, bits // 8), "u1"), unless_within=unless_within)
            assert caught.value.in_doubt == first

        for options, cues, requests in ({}, 8, 1), ({}, 9, 2), ({"shifts": 0}, 256, 1):
            relay.calls.clear()
            memory.recall_many(np.full((cues, bits // 8), 9, "u1"), **options)
            assert sum(call.endswith("StreamRecall") for call in relay.calls) == requests


def test_a_write_that_is_shed_until_the_timeout_is_not_in_doubt(relay):
    def drop(timeout):
        relay.faults["DropMemory"] = ["shed"] * 1000
        relay.calls.clear()
        with engram.Client(relay.address, timeout=timeout) as client:
            try:
                client.drop_memory("m")
            except engram.UnavailableError as error:
                assert error.in_doubt == 0 and relay.calls.count("DropMemory") > 1
            else:
                pytest.fail("it was not shed")

    with_short_timeout(drop, 0.5)


def test_a_read_is_repeated_and_each_match_comes_once(relay):
    memory = relay.memory
    memory.store_many(range(8), ids=list("abcdefgh"), payloads=[bytes(2**20)] * 8)
    relay.faults = {"StreamRecall": ["cut", "lose"], "GetItems": ["lose"], "ExportItems": ["lose"]}
    results = memory.recall_many([0, 7], radius=1)
    assert ["".join(m.item.id for m in result.matches) for result in results] == ["abce", "hdfg"]
    assert memory.get("b").id == "b"
    assert sum(map(len, memory.export())) == 8
    assert not any(relay.faults.values())

    relay.faults["ExportItems"] = ["cut"]
    with pytest.raises(engram.UnavailableError):
        list(memory.export())


def test_a_server_that_hangs_dies_and_returns(server):
    with engram.Client(server.address, connect_timeout=LONGEST_WAIT) as client:
        memory = client.create_memory("m", key_bits=8)
        memory.store(1, id="a")
        timeout, hasty = with_short_timeout(lambda t: (t, client.with_timeout(t).memory("m")), 0.3)
        server.pause()
        try:
            for call in (lambda: hasty.recall(1), lambda: hasty.recall_many([1, 2])):
                with pytest.raises(engram.DeadlineExceededError, match=f"within {timeout}s"):
                    call()
        finally:
            server.stop(signal.SIGKILL)
        with pytest.raises(engram.UnavailableError, match="cannot reach") as caught:
            hasty.store(2)
        assert caught.value.in_doubt == 0
        with pytest.raises(engram.UnavailableError, match="refused"):
            engram.Client(server.address).list_memories()

        command = [BIN / "engramd", "--listen", server.address, "--data", server.data]
        with subprocess.Popen(command, env=ENV) as restarted:
            try:
                assert memory.store(1, id="a").fate == "unchanged"
                assert memory.recall_many([1, 1]).best_ids.tolist() == ["a", "a"]
            finally:
                restarted.terminate()


def test_calls_go_round_the_servers_that_are_up(server, relay):
    other = Relay(server.address)
    by_name = other.address.replace("127.0.0.1", "localhost")
    with engram.Client(f"{relay.address},{by_name}") as client:
        memory = client.memory("m")

        def both_are_asked():
            memory.recall(0)
            return "Recall" in relay.calls and "Recall" in other.calls

        wait_until(both_are_asked)
        other.server.stop(0).wait()
        assert [memory.recall(0).verdict for _ in range(4)] == ["no_match"] * 4
        assert memory.store(0).fate == "created"


def test_a_server_that_is_not_serving_is_the_last_resort(server, relay, monkeypatch):
    # The client would also resort to it if the other took longer than this to answer.
    monkeypatch.setattr(engram._connection, "_FIRST_CONTACT_PATIENCE", LONGEST_WAIT)
    sick = Relay(server.address, serving=False)
    with engram.Client([sick.address, relay.address], connect_timeout=LONGEST_WAIT) as client:
        memory = client.memory("m")
        assert [memory.store(key).fate for key in range(8)] == ["created"] * 8
        assert "Store" not in sick.calls
        relay.server.stop(0).wait()
        assert memory.recall(1, allow_stale=True).verdict == "match"
        assert "Recall" in sick.calls
    sick.server.stop(0)


def test_tokens(tmp_path):
    (tmp_path / "write").write_text(f"\ufeff{TOKEN}\r\n")
    (tmp_path / "read").write_text(TOKEN.upper())
    flags = ["--token-file", tmp_path / "write", "--read-token-file", tmp_path / "read"]
    with Server(tmp_path / "data", *flags) as server:
        engram.Client(server.address, token_file=tmp_path / "write").create_memory("m", key_bits=8)
        reader = engram.Client(server.address, token=TOKEN.upper()).memory("m")
        assert len(reader.recall_many([1, 2])) == 2
        with pytest.raises(engram.PermissionDeniedError) as caught:
            reader.store(1)
        assert caught.value.in_doubt == 0
        with pytest.raises(engram.UnauthenticatedError):
            engram.Client(server.address).list_memories()


def test_bad_options_are_refused_before_any_connection(tmp_path):
    (tmp_path / "empty").touch()
    for options, reason in [
        ({"server": "engram.invalid:7411", "token": TOKEN}, "clear text"),
        ({"server": ["127.0.0.1:7411", "127.0.0.1.invalid:7411"], "token": TOKEN}, "clear text"),
        ({"server": "localhost"}, "HOST:PORT"),
        ({"server": []}, "HOST:PORT"),
        ({"token": TOKEN + "\n"}, "16 to"),
        ({"token": ""}, "16 to"),
        ({"token_file": tmp_path / "absent"}, "cannot read"),
        ({"tls_ca": tmp_path / "empty"}, "PEM"),
        ({"tls_key": tmp_path / "empty"}, "together"),
        ({"timeout": 0}, "timeout"),
    ]:
        with pytest.raises(engram.InvalidArgumentError, match=reason) as caught:
            engram.Client(**options)
        assert TOKEN not in str(caught.value)


def test_tls_with_a_client_certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=test"
    run(*request.split(), "-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", cert)
    flags = ["--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert]
    with Server(tmp_path / "data", *flags) as server:
        name = server.address.replace("127.0.0.1", "localhost")
        identity = {"tls_cert": cert, "tls_key": key}
        for address in (name, [name, server.address]):
            assert engram.Client(address, tls_ca=cert, **identity).list_memories() == []
        for address, options in [
            (name, {"tls_ca": cert}),
            (name, identity),
            (server.address, {"tls_ca": cert, **identity}),
        ]:
            with pytest.raises(engram.UnavailableError):
                engram.Client(address, **options).list_memories()
