"""`engram backup`, `engramd restore` and `engramd verify`."""

import itertools
import random
import resource
import signal
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BIN, ENV, Server
from stock import Stock, as_dict

# Written by release 1.0: memory "m" of 8 bits and radius 2, with one item.
FORMAT_1 = bytes.fromhex(
    "454e4752414d424b010000004d090000000a016d1001180828024b8f7cb4f8f85b4c490c0000000b"
    "b2016102000000686901740879aaa267dbba25451000000001000000000000000100000000000000"
    "8e621ee300908013"
)
# The same memory in format 2.
FORMAT_2 = bytes.fromhex(
    "454e4752414d424b020000004d090000000a016d10011808280226f81ee98a92486c490c0000000b"
    "b201610200000068690174c2ae64d342f59f8d451000000001000000000000000100000000000000"
    "ea462003e9cc2aa8"
)
# LeakSanitizer cannot work in a traced process.
STRACE = ["strace", "-E", "LSAN_OPTIONS=detect_leaks=0"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def engramd(*words, status=0, wrapper=(), **options):
    done = subprocess.run(
        [*wrapper, BIN / "engramd", *words],
        capture_output=True,
        text=True,
        env=ENV,
        timeout=60,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def contents(server):
    """Every memory's specification and items, in order."""
    stock = Stock(server.address)
    return [
        (
            as_dict(memory.spec),
            [item for part in stock.ExportItems(memory=memory.spec.name) for item in part.items],
        )
        for memory in stock.ListMemories().memories
    ]


def fill(server, payload_bytes=10):
    stock, rng = Stock(server.address), random.Random(1)

    def pattern(width, symbols="01"):
        return {"text": "".join(rng.choices(symbols, k=width))}

    stock.CreateMemory(spec={"name": "empty", "key_bits": 1})
    for spec in [
        {"name": "exact", "key_bits": 67, "radius": 0, "unknown": "UNKNOWN_WILDCARD"},
        {"name": "hebb", "key_bits": 9, "model": "MODEL_HEBB", "coding": "CODING_BINARY"},
        {"name": "pairs", "key_bits": 30, "value_bits": 5, "model": "MODEL_WILLSHAW"},
    ]:
        stock.CreateMemory(spec=spec)
        items = [
            {
                "id": f"é{i}" if i % 2 else "",
                "key": pattern(spec["key_bits"], "01?" if "unknown" in spec else "01"),
                "value": pattern(5) if "value_bits" in spec else None,
                "payload": rng.randbytes(payload_bytes * (i % 3) // 2),
                "tags": ["a", "b"][: i % 3],
            }
            for i in range(12)
        ]
        stock.Store(memory=spec["name"], items=items)
        stock.Store(memory=spec["name"], items=[{**items[1], "payload": b"now the newest"}])
        stock.DeleteItems(memory=spec["name"], ids=["é3"])


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_restore_gives_back_every_memory_item_and_order(server, tmp_path):
    fill(server, payload_bytes=2**20)
    (report,) = server.json("backup", "file")
    size = (tmp_path / "file").stat().st_size
    assert report == {"file": "file", "memories": 4, "items": 33, "bytes": size}
    assert engramd("verify", "file") == "verified 4 memories, 33 items\n"
    assert engramd("restore", "file", "--data", "copy") == "restored 4 memories, 33 items\n"
    with Server(tmp_path / "copy") as copy:
        assert contents(copy) == contents(server)
        assert (
            copy.json("weights", "hebb")[0]["weights"]
            == server.json("weights", "hebb")[0]["weights"]
        )
        piped = subprocess.check_output(copy.command("backup", "-"), env=ENV)
        assert piped == (tmp_path / "file").read_bytes()


def test_an_empty_server_has_a_backup_too(server):
    server.run("backup", "file")
    assert engramd("restore", "file", "--data", "copy") == "restored 0 memories, 0 items\n"


def test_format_1_is_read_and_format_2_is_written_as_documented(tmp_path):
    (tmp_path / "old").write_bytes(FORMAT_1)
    engramd("restore", "old", "--data", "data")
    with Server(tmp_path / "data") as server:
        item = {"id": "a", "key": "10110010", "payload": "hi", "tags": ["t"]}
        assert server.json("export", "m") == [item]
        server.run("backup", "new")
    assert (tmp_path / "new").read_bytes() == FORMAT_2
    assert frames(FORMAT_2) == frames(FORMAT_1)
    assert frames(FORMAT_2)[1:] == [
        (b"I", b"\x0b\xb2\x01a\x02\0\0\0hi\x01t"),
        (b"E", struct.pack("<QQ", 1, 1)),
    ]


def frames(data):
    """The kind and body of each frame."""
    assert data[:12] in (b"ENGRAMBK\1\0\0\0", b"ENGRAMBK\2\0\0\0")
    found, at = [], 12
    while at < len(data):
        kind, size = struct.unpack_from("<cI", data, at)
        found.append((kind, data[at + 5 : at + 5 + size]))
        at += 5 + size + 8
    return found


def test_a_backup_is_of_one_instant(server):
    """Each round stores in every memory by name, so no memory is ever ahead of an earlier one."""
    stock, done = Stock(server.address), threading.Event()
    names = [f"m{i:03}" for i in range(200)]
    for name in names:
        stock.CreateMemory(spec={"name": name, "key_bits": 8})

    def write():
        for turn, name in ((n, name) for n in itertools.count() for name in (names[0], names[-1])):
            stock.Store(memory=name, items=[{"id": f"{turn:06}", "key": {"text": "0" * 8}}])
            if done.is_set():
                return

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            files = [b"".join(part.data for part in stock.Backup()) for _ in range(200)]
        finally:
            done.set()
        writer.result()
    assert len(set(files)) > 1
    for data in files:
        counts = [len(body) // 9 for kind, body in frames(data) if kind == b"I"] + [0, 0]
        assert counts[0] - counts[1] in (0, 1)


def test_damage_is_named_and_nothing_is_restored(tmp_path):
    whole = FORMAT_1
    start = 12 + 13 + len(frames(whole)[0][1])
    items = whole[start:-29]
    bad = [whole[:size] for size in range(0, len(whole), 3)]
    bad += [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    bad += [whole[:-29], whole + b"\0", whole.replace(items, b""), whole.replace(items, items * 2)]
    for data in bad:
        (tmp_path / "bad").write_bytes(data)
        error = engramd("restore", "bad", "--data", "data", status=1)
        assert any(cause in error for cause in ("damaged", "not an Engram", "backup format"))
    assert "No such file" in engramd("restore", "absent", "--data", "data", status=2)
    assert not (tmp_path / "data").exists()


def test_a_restore_overwrites_nothing(server, tmp_path):
    fill(server)
    server.run("backup", "file")
    for name in "empty", "exact", "hebb":
        server.run("drop", name, "--yes")
    before = contents(server)
    engramd("restore", "file", "--data", server.data, status=1)  # the server holds it
    server.stop()
    assert '"pairs" already exists' in engramd("restore", "file", "--data", server.data, status=1)
    (tmp_path / "old").write_bytes(FORMAT_1)
    engramd("restore", "old", "--data", server.data)
    server.start()
    assert contents(server)[1:] == before


def test_a_restore_killed_at_any_sync_is_never_served_in_part(server, tmp_path):
    fill(server)
    server.run("backup", "file")
    whole, interrupted = contents(server), 0
    for nth in itertools.count(1):
        data = tmp_path / f"copy{nth}"
        kill = [*STRACE, "-fo", "trace", "-e", f"inject=fsync,fdatasync:signal=KILL:when={nth}"]
        words = [*kill, BIN / "engramd", "restore", "file", "--data", data]
        if subprocess.run(words, env=ENV, capture_output=True).returncode == 0:
            break
        try:
            copy = Server(data)
        except AssertionError as refusal:
            assert "run `engramd restore` again" in str(refusal)
            interrupted += 1
            engramd("restore", "file", "--data", data)
            with Server(data) as copy:
                assert contents(copy) == whole
        else:
            with copy:
                assert contents(copy) in ([], whole)
    assert interrupted > 4


def test_a_restore_that_runs_out_of_disk_leaves_nothing(server, tmp_path):
    fill(server, payload_bytes=2**20)
    server.run("backup", "file")
    engramd("restore", "file", "--data", "copy", status=1, preexec_fn=limit_files(8 << 20))
    engramd("restore", "file", "--data", "copy")
    with Server(tmp_path / "copy") as copy:
        assert contents(copy) == contents(server)


def test_a_failed_backup_leaves_the_old_file_and_no_other(server, tmp_path):
    fill(server, payload_bytes=2**20)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/file").write_text("yesterday")

    def untouched():
        return {p.name: p.read_text() for p in (tmp_path / "out").iterdir()} == {
            "file": "yesterday"
        }

    error = server.run("backup", "out/file", status=3, preexec_fn=limit_files(2 << 20)).stderr
    assert "File too large" in error
    assert untouched()
    for how in signal.SIGINT, signal.SIGKILL:
        stop = [*STRACE, "-o", "trace", "-e", f"inject=write:signal={how.name}:when=3"]
        assert subprocess.run(stop + server.command("backup", "out/file"), env=ENV).returncode != 0
        assert (tmp_path / "out/file").read_text() == "yesterday"
        assert how == signal.SIGKILL or untouched()
    assert "No such file" in server.run("backup", "absent/file", status=2).stderr
    assert "regular file" in server.run("backup", "out", status=2).stderr
