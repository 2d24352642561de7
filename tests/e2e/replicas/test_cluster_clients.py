"""The command line, and so the C++ library, and the Python client with several servers."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from cluster import Proxy, serving
from harness import BIN, ENV, Server
from packaged import WHEEL
from packaged import engram as library
from postgres import Postgres, Replica, free_port, url, wait_until
from test_metrics import with_listen
from timing import with_short_timeout


def engram(servers, *arguments, status=0):
    command = [BIN / "engram", "--server", ",".join(servers), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=ENV, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def test_calls_are_spread_over_the_servers(tmp_path):
    """Two unrelated servers stand in for replicas, so that their answers tell them apart."""
    with Server(tmp_path / "a") as a, Server(tmp_path / "b") as b:
        for server, name in ((a, "first"), (b, "second")):
            server.run("create", name, "--key-bits", 8)
        servers = [a.address, b.address.replace("127.0.0.1", "localhost")]
        for name in ("first", "second"):
            wait_until(lambda name=name: name in engram(servers, "list"))


def test_replicas_that_are_down_or_cut_off_are_passed_over_until_none_is_left(tmp_path):
    with (
        Postgres(fsync="off") as database,
        Proxy(database.port) as proxy,
        Replica(tmp_path / "dead", database.url) as dead,
        Replica(tmp_path / "cut", url(proxy.port)) as cut,
        Replica(tmp_path / "sound", database.url) as sound,
    ):
        servers = [dead.address, cut.address, sound.address]
        engram(servers, "create", "m", "--key-bits", "8")
        engram(servers, "store", "m", "11110000", "--id", "old")
        cut.run("info", "m")
        dead.stop(signal.SIGKILL)
        proxy.cut()
        wait_until(lambda: not serving(cut))
        # A write is not repeated, so each of these went to the sound replica at once.
        for n in range(20):
            engram(servers, "store", "m", f"{n:08b}")

        database.crash()
        wait_until(lambda: not serving(sound))

        def blames_the_database(timeout):
            for call in ("store", "recall"):
                failure = engram(servers, call, "m", "11111111", f"--timeout={timeout}", status=3)
                assert "database" in failure and "--allow-stale" in failure

        with_short_timeout(blames_the_database, 0.3)
        assert "refused Is the server" in sound.run("drop", "m", "--yes", status=3).stderr
        engram(servers, "health", "--timeout", "300ms", status=3)
        for read in ("recall m 11110000", "complete m 1111????", "get m old", "export m"):
            assert "old" in engram(servers, "--allow-stale", *read.split())
        for read in ("list", "info m", "weights m", f"backup {tmp_path / 'rescued'}"):
            engram(servers, "--allow-stale", *read.split())


def test_both_clients_give_up_on_a_server_that_falls_silent(tmp_path):
    """It takes the 20 s of a keepalive."""
    with (
        Server(tmp_path / "data") as server,
        Proxy(int(server.address.split(":")[1])) as proxy,
        ThreadPoolExecutor(1) as pool,
    ):
        silent = f"127.0.0.1:{proxy.port}"
        server.run("create", "m", "--key-bits", 8)
        with library.Client([silent, server.address], timeout=45) as client:
            proxy.hold_replies_after = b"unheard"
            for _ in range(20):
                client.memory("m")
            create = ["create", "unheard", "--key-bits", "8", "--timeout", "45s"]
            write = pool.submit(engram, [silent], *create, status=3)
            wait_until(lambda: not proxy.replies.is_set())
            for _ in range(4):
                assert client.memory("m").spec.name == "m"
        assert "is unavailable" in write.result()


def test_newer_versions_of_grpc_are_told_how_long_to_wait_for_a_ping(monkeypatch):
    """Debian's ignores the option. With a newer one, the test above fails without it."""
    given = {}
    monkeypatch.setattr(grpc, "insecure_channel", lambda _, options: given.update(options))
    library.Client("127.0.0.1:1")
    assert given["grpc.http2.ping_timeout_ms"] == given["grpc.keepalive_timeout_ms"] == 10_000


PYTHON_RECALL = """
import engram, json, sys
memory = engram.Client(sys.argv[1], timeout=20, connect_timeout=20).memory("m")
for cue in sys.stdin:
    print(json.dumps({"matches": [{"id": memory.recall(cue.strip()).matches[0].item.id}]}))
"""


@pytest.mark.parametrize("client", ["c++", "python"])
def test_a_name_that_moves_is_followed_within_the_timeout(tmp_path, monkeypatch, client):
    """gRPC alone would wait 30 s. nss_wrapper gives the client a hosts file of the test's own."""
    hosts, port = tmp_path / "hosts", free_port()

    def start(host):
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "Popen", with_listen(f"{host}:{port}"))
            server = Server(tmp_path / host)
        server.run("create", "m", "--key-bits", 4)
        server.run("store", "m", "1010", "--id", host)
        return server

    def answerer():
        print("1010", file=asker.stdin, flush=True)
        return json.loads(asker.stdout.readline())["matches"][0]["id"]

    name = f"localhost:{port}"
    command = [sys.executable, "-uc", PYTHON_RECALL, name]
    if client == "c++":
        command = [BIN / "engram", "--server", name, *["recall", "m", "--file", "-", "--json"]]
    env = ENV | {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": str(hosts)}
    env |= {"NSS_WRAPPER_DISABLE_DEEPBIND": "1"}  # which the sanitizers cannot run with
    env |= {"GRPC_DNS_RESOLVER": "native", "PYTHONPATH": str(WHEEL)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    hosts.write_text("127.0.0.2 localhost\n")
    with (
        start("127.0.0.2") as old,
        start("127.0.0.3"),
        subprocess.Popen(command, env=env, **pipes) as asker,
    ):
        assert answerer() == "127.0.0.2"
        hosts.write_text("127.0.0.3 localhost\n")
        os.utime(hosts, (0, 0))  # nss_wrapper notices a change by the second of its time
        old.stop()
        assert answerer() == "127.0.0.3"


def test_a_list_takes_tls_and_a_token_in_clear_only_on_loopback(tmp_path):
    token, key, certificate = tmp_path / "token", tmp_path / "key", tmp_path / "certificate"
    token.write_text("t" * 32)
    words = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=engram"
    files = ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([*words.split(), *files], check=True, capture_output=True)
    secret = ("--token-file", token)
    with (
        Server(tmp_path / "a", *secret) as plain,
        Server(tmp_path / "b", *secret, "--tls-cert", certificate, "--tls-key", key) as secure,
    ):
        engram([plain.address] * 2, "list", *secret)
        # The client takes no name but localhost for loopback, and 127.1 is not a number to it.
        other = plain.address.replace("127.0.0.1", "127.1")
        assert "clear text" in engram([plain.address, other], "list", *secret, status=2)
        assert "HOST:PORT" in engram([plain.address, ""], "list", status=2)

        names = [secure.address.replace("127.0.0.1", "localhost"), secure.address]
        engram(names, "list", *secret, "--tls-ca", certificate)
        engram(names[::-1], "list", *secret, "--tls-ca", certificate, status=3)
