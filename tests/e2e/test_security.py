"""Tokens, TLS, safe defaults, and what stays out of the log."""

import subprocess

import grpc
import harness
import pytest
from grpc import StatusCode
from harness import BIN, ENV, Server
from stock import POOL, Stock, texts
from test_metrics import with_listen

# Engram treats this spelling of 127.0.0.1 as beyond loopback, yet nothing leaves the machine.
BEYOND = "::ffff:127.0.0.1"
TOKEN = "write-0123456789abcdef"
READ_TOKEN = "read-0123456789abcdef"
SERVICE = POOL.FindServiceByName("engram.v1.EngramService")
PATHS = [f"/{SERVICE.full_name}/{p}{m.name}" for p in ("", "Strict") for m in SERVICE.methods]
PATHS += [f"/grpc.reflection.{v}.ServerReflection/ServerReflectionInfo" for v in ("v1", "v1alpha")]
WRITES = {"CreateMemory", "DropMemory", "Store", "StreamStore", "DeleteItems"}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "token").write_text(TOKEN + "\n")
    (tmp_path / "read").write_text(READ_TOKEN + "\n")


@pytest.fixture
def guarded(tmp_path):
    with Server(tmp_path / "data", "--token-file", "token", "--read-token-file", "read") as server:
        yield server


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """Two authorities. "ca" signs "server" and "client", and "other" signs "stranger"."""
    folder = tmp_path_factory.mktemp("pki")
    names = f"subjectAltName=IP:127.0.0.1,IP:{BEYOND}"
    signers = {"ca": None, "other": None, "server": "ca", "client": "ca", "stranger": "other"}
    for name, signer in signers.items():
        words = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        words += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        if signer:
            words += f" -CA {signer}.pem -CAkey {signer}.key -addext {names}"
        subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)
    return folder


def tls(pki):
    return "--tls-cert", pki / "server.pem", "--tls-key", pki / "server.key"


def outcome(server, path, authorization=None, requests=(b"",)):
    """The code of a call with an empty request. On the wire every call is a two-way stream."""
    metadata = [("authorization", authorization)] if authorization is not None else []
    with Stock(server.address).channel as channel:
        call = channel.stream_stream(path)(iter(requests), metadata=metadata, timeout=30)
        try:
            list(call)
        except grpc.RpcError as error:
            return error.code()
    return StatusCode.OK


def refused_start(*flags, listen="127.0.0.1:0", **variables):
    done = subprocess.run(
        [BIN / "engramd", "--listen", listen, *flags],
        capture_output=True,
        text=True,
        env=ENV | variables,
        timeout=30,
    )
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_every_method_but_health_passes_the_guard(guarded):
    wrong = ["", TOKEN, "Bearer", f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0"]
    wrong += [None, f"Bearer {TOKEN[:-1]}F"]
    admitted = {StatusCode.OK, StatusCode.INVALID_ARGUMENT}
    for path in PATHS:
        for authorization in wrong:
            assert outcome(guarded, path, authorization) == StatusCode.UNAUTHENTICATED, path
        assert outcome(guarded, path, f"bearer {TOKEN}") in admitted, path
        writes = path.split("/")[-1].removeprefix("Strict") in WRITES
        expected = {StatusCode.PERMISSION_DENIED} if writes else admitted
        assert outcome(guarded, path, f"Bearer {READ_TOKEN}") in expected, path
    assert outcome(guarded, "/grpc.health.v1.Health/Check") == StatusCode.OK
    assert guarded.json("health") == [{"status": "serving"}]


def test_a_stream_is_refused_before_its_first_message(guarded):
    for path in PATHS:
        if path.endswith(("StreamStore", "StreamRecall", "StreamComplete", "ReflectionInfo")):
            assert outcome(guarded, path, requests=[]) == StatusCode.UNAUTHENTICATED, path


def test_the_command_line_sends_its_token_and_explains_a_refusal(guarded, monkeypatch):
    assert "--token-file" in guarded.run("list", status=3).stderr
    create = ("create", "m", "--key-bits", 4)
    assert "read-only" in guarded.run(*create, "--token-file", "read", status=3).stderr
    guarded.run(*create, "--token-file", "token")
    guarded.run("store", "m", "1010", "--token-file", "token")
    monkeypatch.setitem(harness.ENV, "ENGRAM_TOKEN_FILE", "read")
    assert guarded.json("recall", "m", "1010")[0]["verdict"] == "match"
    assert guarded.json("backup", "file")[0]["items"] == 1


@pytest.mark.parametrize("saved", ["{}", "{}\r\n", "\ufeff{}\r\n", "  {}\n\n"])
def test_a_token_file_is_read_as_people_save_it(tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved.format(TOKEN).encode())
    with Server(tmp_path / "data", "--token-file", "saved") as server:
        assert outcome(server, PATHS[2], f"Bearer {TOKEN}") == StatusCode.OK
        server.run("list", "--token-file", "saved")


@pytest.mark.parametrize(
    "saved", [b"", b"\n", b"short-secret\n", b"secret-0123456789\nmore\n", TOKEN.encode("utf-16")]
)
def test_a_bad_token_is_refused_and_not_shown(server, tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved)
    errors = [refused_start(flag, "saved") for flag in ("--token-file", "--read-token-file")]
    errors.append(server.run("list", "--token-file", "saved", status=2).stderr)
    assert all('"saved"' in error and "secret" not in error for error in errors)


def test_flags_that_would_not_protect_are_refused(pki, tmp_path):
    for flags, cause in [
        (["--token-file", "absent"], "No such file"),
        (["--token-file", "."], "directory"),
        (["--token-file", ""], "--token-file"),
        (["--token-file", "token", "--read-token-file", "token"], "same token"),
        (["--token-file", "token", "--allow-anonymous"], "not both"),
        (["--tls-client-ca", pki / "ca.pem"], "needs both"),
        (["--tls-cert", "token", "--tls-key", pki / "server.key"], "no PEM certificate"),
        (["--tls-cert", pki / "server.pem", "--tls-key", pki / "client.key"], "not the key"),
        ([*tls(pki), "--tls-client-ca", "token"], "--tls-client-ca"),
    ]:
        assert cause in refused_start(*flags)
    for listen in "0.0.0.0:0", "[::]:0", "engram.invalid:0", f"[{BEYOND}]:0":
        assert "--allow-anonymous" in refused_start(listen=listen)
        assert "--allow-anonymous" in refused_start(listen=listen, ENGRAM_ALLOW_ANONYMOUS="false")
        assert "--allow-anonymous" in refused_start("--allow-anonymous=false", listen=listen)
    assert not (tmp_path / "engram-data").exists()


def test_a_variable_with_a_bad_value_is_an_error(server, monkeypatch):
    for name, value in [
        ("TOKEN_FILE", ""),
        ("ALLOW_ANONYMOUS", "maybe"),
        ("MAX_MEMORY", "-1"),
        ("MAX_MEMORY", "lots"),
        ("MAX_REQUESTS", "0"),
        ("THREADS", "1x"),
        ("STALL_TIMEOUT", "5"),
        ("METRICS_LISTEN", "9090"),
        ("LOG_FORMAT", "xml"),
    ]:
        assert f"ENGRAM_{name}" in refused_start(**{f"ENGRAM_{name}": value})
    for name, value in [("TOKEN_FILE", ""), ("TLS_CA", ""), ("TLS", "maybe"), ("TIMEOUT", "soon")]:
        with monkeypatch.context() as patch:
            patch.setitem(harness.ENV, f"ENGRAM_{name}", value)
            assert f"ENGRAM_{name}" in server.run("list", status=2).stderr


def test_beyond_loopback_a_token_needs_tls_or_consent(tmp_path, monkeypatch, pki):
    monkeypatch.setattr(subprocess, "Popen", with_listen(f"[{BEYOND}]:0"))
    with Server(tmp_path / "open", "--allow-anonymous") as server:
        server.run("list")
    ask = ("list", "--token-file", "token")
    with Server(tmp_path / "plain", "--token-file", "token") as server:
        assert "--allow-cleartext-token" in server.run(*ask, status=2).stderr
        server.run(*ask, "--allow-cleartext-token")
    with Server(tmp_path / "tls", "--token-file", "token", *tls(pki)) as server:
        server.run(*ask, "--tls-ca", pki / "ca.pem")


def test_tls_checks_the_server(tmp_path, pki, server):
    with Server(tmp_path / "secure", *tls(pki)) as secure:
        secure.run("list", "--tls-ca", pki / "ca.pem")
        for flags in [], ["--tls"], ["--tls-ca", pki / "other.pem"]:
            assert "--tls" in secure.run("list", *flags, status=3).stderr
        assert "no PEM" in secure.run("list", "--tls-ca", "token", status=2).stderr
    server.run("list", "--tls-ca", pki / "ca.pem", status=3)


def test_client_certificates_are_required_once_they_have_an_authority(tmp_path, pki):
    def holding(name):
        return "--tls-client-cert", pki / f"{name}.pem", "--tls-client-key", pki / f"{name}.key"

    with Server(tmp_path / "data", *tls(pki), "--tls-client-ca", pki / "ca.pem") as server:
        ask = ("list", "--tls-ca", pki / "ca.pem")
        server.run(*ask, *holding("client"))
        ask += ("--timeout", "2s")
        server.run(*ask, status=3)
        server.run(*ask, *holding("stranger"), status=3)
        server.run(*ask, *holding("client")[:2], status=2)


def test_no_token_pattern_or_payload_is_logged_even_with_grpc_tracing(tmp_path, monkeypatch):
    key, payload, wrong = "deadbeefcafef00d", "top-secret", "wrong-0123456789abcdef"
    monkeypatch.setitem(harness.ENV, "GRPC_TRACE", "all")
    monkeypatch.setitem(harness.ENV, "GRPC_VERBOSITY", "debug")
    with Server(tmp_path / "data", "--token-file", "token", "--max-memory", "1MiB") as server:
        stock = Stock(server.address)
        stock.channel = grpc.intercept_channel(stock.channel, Bearer())
        stock.CreateMemory(spec={"name": "m", "key_bits": 64})
        stock.Store(memory="m", items=[{"key": {"text": key}, "payload": payload.encode()}])
        stock.Recall(memory="m", cues=texts(key))
        for text, repeats in (key + "0", 1), (key, 100_000):
            item = {"key": {"text": text}, "payload": payload.encode() * repeats}
            with pytest.raises(grpc.RpcError):
                stock.Store(memory="m", items=[item, {**item, "id": "b"}])
        outcome(server, PATHS[0], f"Bearer {wrong}")
    log = server.log.read_text()
    assert "Store failed" in log
    assert not [secret for secret in (TOKEN, wrong, key, payload) if secret in log]


class Bearer(grpc.UnaryUnaryClientInterceptor):
    def intercept_unary_unary(self, proceed, details, request):
        return proceed(details._replace(metadata=[("authorization", f"Bearer {TOKEN}")]), request)


def test_data_and_backups_are_private(server, tmp_path):
    server.run("create", "m", "--key-bits", 4)
    server.run("backup", "file", umask=0)
    for path in tmp_path / "file", server.data, *server.data.iterdir():
        assert path.stat().st_mode & 0o077 == 0, path
