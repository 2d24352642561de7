"""The clients never let a server of release 1 see a field that it would ignore."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import BIN, ENV
from packaged import engram

METHODS = """CreateMemory GetMemory ListMemories DropMemory Store StreamStore Recall StreamRecall
Complete StreamComplete GetItems DeleteItems ListItems ExportItems StreamWeights Backup GetServer
Check Watch"""


class OldServer(grpc.GenericRpcHandler):
    """Has only the methods of release 1. It notes each call, and passes it on to a real server."""

    def __init__(self, address):
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.calls = []
        self.server = grpc.server(ThreadPoolExecutor(8), [self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def service(self, details):
        name = details.method.rpartition("/")[2]
        if name not in METHODS.split():
            return None
        if name not in ("Check", "Watch"):
            self.calls.append(name)

        def relay(requests, context):
            call = self.channel.stream_stream(details.method)(requests)
            context.add_callback(call.cancel)
            return call

        return grpc.stream_stream_rpc_method_handler(relay)

    def run(self, *words):
        command = [BIN / "engram", "--server", self.address, *words]
        return subprocess.run(command, capture_output=True, text=True, env=ENV, timeout=120)


@pytest.fixture
def old(server):
    server.run("create", "m", "--key-bits", 8)
    running = OldServer(server.address)
    yield running
    running.server.stop(0).wait()


def test_the_cli_says_to_upgrade(old):
    for command, lacking in {
        "create n --key-bits 8 --measure dice": "--measure",
        "create n --key-bits 8 --unknown wildcard --prefer oldest": "--prefer",
        "store m f0 --unless-similar 0.5": "--unless-similar",
        "recall m f0 --shifts 0": "--shifts",
        "complete m f0 f1 --variants 2": "--variants",
        "pairs m": "Pairs",
        "groups m --radius 1": "Groups",
    }.items():
        done = old.run(*command.split())
        assert (done.returncode, done.stdout) == (3, "")
        assert done.stderr == (
            f"engram: {lacking}: the server at {old.address} is too old to have this; "
            "upgrade the server\n"
        )
    assert set(old.calls) == {"GetMemory"}

    old.calls.clear()
    for command in "store m f0 --unless-within 1 --tag t", "recall m f0 --radius 1 --tag t":
        assert old.run(*command.split()).returncode == 0
    assert old.calls == ["GetMemory", "StreamStore", "GetMemory", "StreamRecall"]


def test_python_says_to_upgrade(old):
    with engram.Client(old.address) as client:
        memory = client.memory("m")
        for field, call in [
            ("shifts", lambda: client.create_memory("n", key_bits=8, shifts=0)),
            ("unless_similar", lambda: memory.store(1, unless_similar=0.5)),
            ("measure", lambda: memory.recall(1, measure="dice")),
            ("variants", lambda: memory.complete_many([7] * 1000, variants=2)),
            (None, memory.pairs),
            (None, memory.groups),
        ]:
            with pytest.raises(engram.UnimplementedError, match="upgrade the server") as caught:
                call()
            assert (caught.value.field, caught.value.in_doubt) == (field, 0)
        memory.store(1, tags=["t"], unless_within=0)
        assert memory.recall(1, radius=0, threshold=None).found
    assert old.calls == ["GetMemory", "Store", "Recall"]


def test_among_several_servers_only_the_new_ones_answer(old, server):
    with engram.Client([server.address, old.address]) as client:
        memory = client.memory("m")
        outcomes = set()
        while len(outcomes) < 2:
            try:
                outcomes.add(memory.recall(1, measure="dice").verdict)
            except engram.UnimplementedError:
                outcomes.add("refused")
            assert "Recall" not in old.calls
