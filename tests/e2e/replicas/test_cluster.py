"""Replicas on a real PostgreSQL, one guarantee at a time."""

import contextlib
import itertools
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import Proxy, code, contents, item, serving
from harness import BIN, ENV, ROOT, Server
from postgres import PASSWORD, Postgres, Replica, free_port, url, wait_until
from stock import Stock, texts

CREATED, REPLACED, UNCHANGED, SKIPPED = 1, 2, 3, 4
SPEC = {"name": "m", "key_bits": 6}
AT_WORK = (
    "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'engramd' AND state = 'active'"
)
HANG_UP = (
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
    " WHERE application_name = 'engramd'"
)


@pytest.fixture(scope="module")
def shared_database():
    with Postgres(fsync="off") as running:
        yield running


@pytest.fixture
def database(shared_database):
    shared_database.sql("DROP SCHEMA IF EXISTS engram CASCADE")
    return shared_database


@pytest.fixture
def start(tmp_path):
    """Starts a replica, and returns it and a client. None may ever log the password."""
    names = itertools.count()
    with contextlib.ExitStack() as replicas:

        def start_one(address):
            replica = replicas.enter_context(Replica(tmp_path / str(next(names)), address))
            return replica, Stock(replica.address)

        yield start_one
    assert not any(PASSWORD in log.read_text() for log in tmp_path.glob("*.log"))


def engramd(*arguments, **env):
    command = [BIN / "engramd", "--listen", "127.0.0.1:0", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=ENV | env, timeout=30)


def reads(client, **stale):
    """The status of each kind of read."""
    query = {"memory": "m", "cues": texts("000000"), "options": stale}
    return {
        code(client.Recall, **query),
        code(client.Complete, **query),
        code(client.Pairs, memory="m", options=stale),
        code(client.Groups, memory="m", options=stale),
        code(client.GetMemory, memory="m", **stale),
        code(client.GetItems, memory="m", ids=["a"], **stale),
        code(client.ListItems, memory="m", **stale),
        code(client.ExportItems, memory="m", **stale),
        code(client.StreamWeights, memory="m", **stale),
        code(client.ListMemories, **stale),
        code(client.Backup, **stale),
    }


def test_every_call_sees_what_another_replica_just_did(database, start):
    (_, a), (_, b) = start(database.url), start(database.url)
    for bits in range(5, 15):
        zeros, ones = "0" * bits, "1" * bits
        x, y = [item("x", zeros)], [item("x", ones)]
        a.CreateMemory(spec={"name": "m", "key_bits": bits})
        assert code(b.CreateMemory, spec=SPEC) == "ALREADY_EXISTS"
        assert b.Store(memory="m", items=x).fates == [CREATED]
        assert a.Store(memory="m", items=y).fates == [REPLACED]
        assert b.Store(memory="m", items=x).fates == [REPLACED]
        assert a.Recall(memory="m", cues=texts(ones)).results[0].matches[0].distance == bits
        assert b.DeleteItems(memory="m", ids=["x"]).deleted == [True]
        assert a.Store(memory="m", items=[item("z", zeros)], unless_within=0).fates == [CREATED]
        assert [memory.items for memory in b.ListMemories().memories] == [1]
        a.Store(memory="m", items=y)
        assert b.DeleteItems(memory="m", ids=["x"]).deleted == [True]
        a.Store(memory="m", items=y)
        token = a.ListItems(memory="m", page_size=1).next_page_token
        assert [found.id for found in b.ListItems(memory="m", page_token=token).items] == ["x"]

        a.DropMemory(memory="m")
        a.CreateMemory(spec={"name": "m", "key_bits": 99})
        assert b.Store(memory="m", items=[item("x", "0" * 99)]).revision == 1
        b.DropMemory(memory="m")
        assert not a.ListMemories().memories
        assert code(a.DropMemory, memory="m") == "NOT_FOUND"
        a, b = b, a


def test_one_of_several_rivals_wins(database, start):
    clients = [start(database.url)[1] for _ in range(3)] * 2
    for client in clients:
        client.GetServer()  # Debian's gRPC can fail to connect while other threads do too
    with ThreadPoolExecutor(len(clients)) as pool:
        codes = pool.map(
            lambda c: code(c.CreateMemory, spec={"name": "m", "key_bits": 16}), clients
        )
        assert sorted(codes) == ["ALREADY_EXISTS"] * 5 + ["OK"]

        def store_all(rival):
            near = [
                [item(f"{rival}.{n}", f"{n:08b}"[2:] * 2 + f"{rival % 2:04b}")] for n in range(64)
            ]
            store = clients[rival].Store
            return [store(memory="m", items=items, unless_within=1).fates[0] for items in near]

        for fates in zip(*pool.map(store_all, range(len(clients))), strict=True):
            assert sorted(fates) == [CREATED] + [SKIPPED] * 5
        codes = pool.map(lambda client: code(client.DropMemory, memory="m"), clients)
        assert sorted(codes) == ["NOT_FOUND"] * 5 + ["OK"]


def test_a_large_store_gets_through_a_stream_of_small_ones(database, start):
    (_, a), (_, b) = start(database.url), start(database.url)
    a.CreateMemory(spec={"name": "m", "key_bits": 32})
    batch = [item(str(n), f"{n:08x}") for n in range(14000)]
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(a.Store, memory="m", items=batch, unless_within=0, timeout=20)
        small = 0
        while not large.done():
            small = b.Store(memory="m", items=[item("small", f"f{small:07x}")]).revision
    assert set(large.result().fates) == {CREATED}


def test_without_the_database_only_stale_reads_go_on_until_it_is_back(database, start):
    (replica, client), (_, other) = start(database.url), start(database.url)
    other.CreateMemory(spec=SPEC)
    other.Store(memory="m", items=[item("a", "000000")])
    # Nothing asks this replica for a fresh answer, so it follows by itself.
    wait_until(lambda: [m.items for m in client.ListMemories(allow_stale=True).memories] == [1])
    database.crash()
    try:
        assert reads(client) == {"UNAVAILABLE"}
        assert code(client.Store, memory="m", items=[item("a", "000000")]) == "UNAVAILABLE"
        assert code(client.DeleteItems, memory="m", ids=["missing"]) == "UNAVAILABLE"
        assert code(client.CreateMemory, spec=SPEC) == "UNAVAILABLE"
        assert code(client.DropMemory, memory="missing") == "UNAVAILABLE"
        assert reads(client, allow_stale=True) == {"OK"}
        wait_until(lambda: not serving(replica) and not serving(replica, "engram.v1.EngramService"))
        assert serving(replica, "liveness")
    finally:
        database.start()
    wait_until(lambda: serving(replica))
    assert reads(client) == {"OK"}


def test_a_silent_database_fails_calls_and_a_lost_reply_is_not_acknowledged(database, start):
    with Proxy(database.port) as proxy, ThreadPoolExecutor(8) as pool:
        (replica, client), (_, other) = start(url(proxy.port)), start(database.url)
        client.CreateMemory(spec=SPEC)
        store = {"memory": "m", "items": [item("unheard", "000000")], "timeout": 15}
        proxy.hold_replies_after = b"unheard"
        first = pool.submit(code, client.Store, **store)
        wait_until(lambda: contents(other))
        assert other.Store(memory="m", items=[item("b", "111111")]).revision == 2
        later = [pool.submit(code, client.GetMemory, memory="m", timeout=15) for _ in range(6)]
        assert reads(client, allow_stale=True) == {"OK"}
        assert {call.result() for call in [first, *later]} == {"UNAVAILABLE"}
        wait_until(lambda: not serving(replica))
        proxy.heal()
        wait_until(lambda: serving(replica))
        again = client.Store(**store)
        assert (again.revision, again.fates) == (2, [UNCHANGED])


def test_a_database_that_went_back_and_came_as_far_again_is_noticed(database, start):
    (sleeper, client), (waker, other) = start(database.url), start(database.url)
    client.CreateMemory(spec=SPEC)
    client.Store(memory="m", items=[item("old", "000000")])
    database.run("pg_dump", "-Fc", "-f", "dump", database.url)
    client.Store(memory="m", items=[item("lost", "000111")])
    client.CreateMemory(spec={"name": "n", "key_bits": 6})
    client.Store(memory="n", items=[item("lost", "000111")])
    sleeper.pause()
    waker.pause()
    try:
        # A replica that is catching up locks the tables in another order than pg_restore does.
        wait_until(lambda: database.sql(AT_WORK) == "0")
        database.run("pg_restore", "--clean", "--single-transaction", "-d", database.url, "dump")
        waker.process.send_signal(signal.SIGCONT)
        wait_until(lambda: code(other.CreateMemory, spec={"name": "n", "key_bits": 6}) == "OK")
        assert other.Store(memory="m", items=[item("new", "111111")]).revision == 2
        assert other.Store(memory="n", items=[item("new", "111111")]).revision == 1
    finally:
        waker.process.send_signal(signal.SIGCONT)
        sleeper.process.send_signal(signal.SIGCONT)
    assert contents(client) == [("old", "000000"), ("new", "111111")]
    assert contents(client, "n") == [("new", "111111")]


def test_a_replica_behind_the_kept_deletions_reloads(database, start):
    (sleeper, client), (_, other) = start(database.url), start(database.url)
    client.CreateMemory(spec=SPEC)
    client.Store(memory="m", items=[item("gone", "000000"), item("kept", "000111")])
    sleeper.pause()
    try:
        other.DeleteItems(memory="m", ids=["gone"])
        ids = [str(n) for n in range(45000)]
        for _ in range(2):
            other.Store(memory="m", items=[item(id, "111111") for id in ids])
            other.DeleteItems(memory="m", ids=ids)
        assert database.sql("SELECT min(revision) > 1 FROM engram.commits") == "t"
    finally:
        sleeper.process.send_signal(signal.SIGCONT)
    assert contents(client) == [("kept", "000111")]


def test_a_replica_that_meets_a_damaged_list_of_changes_reloads(database, start):
    (reader, client), (_, other) = start(database.url), start(database.url)
    client.CreateMemory(spec=SPEC)
    items = [item(str(n), "000111") for n in range(200)]
    client.Store(memory="m", items=items[:100])
    database.sql(
        "CREATE FUNCTION engram.damage() RETURNS trigger LANGUAGE plpgsql AS"
        " $$BEGIN NEW.runs = '{}'; RETURN NEW; END$$;"
        "CREATE TRIGGER damage BEFORE INSERT ON engram.commits"
        " FOR EACH ROW EXECUTE FUNCTION engram.damage()"
    )
    other.Store(memory="m", items=items[100:])
    assert contents(client) == [(str(n), "000111") for n in range(200)]
    assert 'loaded anew: memory "m": found' in reader.log.read_text()


def test_a_standby_is_never_used_nor_a_commit_that_gave_up_on_it_acknowledged(start):
    with Postgres(fsync="off") as primary, ThreadPoolExecutor(1) as pool:
        _, client = start(primary.url)
        client.CreateMemory(spec=SPEC)
        with Postgres(primary, fsync="off") as standby:
            refused = engramd("--postgres", standby.url + "?target_session_attrs=any")
            assert refused.returncode == 1 and "read-only" in refused.stderr
        primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.crash()
        primary.start()
        wait_until(lambda: code(client.GetMemory, memory="m") == "OK")
        store = pool.submit(code, client.Store, memory="m", items=[item("a", "000000")])
        cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        wait_until(lambda: primary.sql(cancel))
        assert store.result() == "UNAVAILABLE"


def test_commits_that_wait_for_a_lost_standby_do_not_pile_up(start):
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    with Postgres(fsync="off") as primary:
        replica, client = start(primary.url)
        for name in "mn":
            client.CreateMemory(spec={"name": name, "key_bits": 6})
        primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.crash()
        primary.start()
        wait_until(lambda: code(client.GetMemory, memory="m") == "OK")
        store = {"items": [item("a", "000000")]}
        assert code(client.Store, memory="m", **store) == "UNAVAILABLE"
        wait_until(lambda: code(client.GetMemory, memory="m") == "OK")
        for name in "mn":
            assert code(client.Store, memory=name, **store) == "UNAVAILABLE"
        assert code(client.CreateMemory, spec={"name": "o", "key_bits": 6}) == "UNAVAILABLE"
        assert "standby" in replica.run("drop", "n", "--yes", status=3).stderr
        assert primary.sql(waiting) == "1"
        assert contents(client) == []

        primary.sql("ALTER SYSTEM RESET synchronous_standby_names")
        primary.sql("SELECT pg_reload_conf()")
        wait_until(lambda: code(client.Store, memory="n", **store) == "OK")


@pytest.mark.parametrize(
    ("change", "repair", "cause"),
    [
        (
            "INSERT INTO engram.memories VALUES (1, '.restore', '', '', 0, 1)",
            "DELETE FROM engram.memories WHERE id = 1",
            "part of a restore",
        ),
        (
            "UPDATE engram.format SET version = 3",
            "UPDATE engram.format SET version = 2",
            "format 3",
        ),
        (
            "ALTER TABLE engram.format RENAME TO other",
            "ALTER TABLE engram.other RENAME TO format",
            "already exists",
        ),
    ],
)
def test_what_stops_a_start_stops_a_reconnection(database, start, change, repair, cause):
    replica, client = start(database.url)
    client.CreateMemory(spec=SPEC)
    database.sql(change)
    database.sql(HANG_UP)
    assert code(client.Store, memory="m", items=[item("a", "000000")]) == "UNAVAILABLE"
    assert reads(client) == {"UNAVAILABLE"}
    assert reads(client, allow_stale=True) == {"OK"}
    wait_until(lambda: not serving(replica))
    wait_until(lambda: cause in replica.run("create", "n", "--key-bits", 6, status=3).stderr)
    refused = engramd("--postgres", database.url)
    assert refused.returncode == 1 and cause in refused.stderr
    database.sql(repair)
    wait_until(lambda: serving(replica))
    assert contents(client) == []


def test_a_waiting_replica_lets_a_second_restore_in(database, start, server, tmp_path):
    server.run("create", "m", "--key-bits", 6)
    server.run("backup", tmp_path / "file")
    replica, client = start(database.url)
    # Nothing can be dropped, so the first restore leaves its marker, as if it were killed.
    database.sql("ALTER TABLE engram.dropped ADD CONSTRAINT never CHECK (false)")
    replica.pause()
    try:
        database.sql(HANG_UP)
        assert engramd("restore", tmp_path / "file", "--postgres", database.url).returncode == 1
        database.sql("ALTER TABLE engram.dropped DROP CONSTRAINT never")
    finally:
        replica.process.send_signal(signal.SIGCONT)
    assert code(client.Store, memory="m", items=[item("a", "000000")]) == "UNAVAILABLE"
    wait_until(lambda: "part of a restore" in replica.log.read_text())
    assert engramd("restore", tmp_path / "file", "--postgres", database.url).returncode == 0
    wait_until(lambda: serving(replica))
    assert contents(client) == []


def test_a_replica_goes_on_in_a_database_that_was_emptied(database, start):
    database.sql("CREATE DATABASE emptied")
    address = url(database.port, database="emptied")
    _, client = start(address)
    client.CreateMemory(spec=SPEC)

    def create():
        status = code(client.CreateMemory, spec=SPEC)
        assert status in ("OK", "UNAVAILABLE")
        return status == "OK"

    database.sql("DROP DATABASE emptied WITH (FORCE)")
    database.sql("CREATE DATABASE emptied")
    wait_until(create)
    database.run("psql", "-X", "-d", address, "-c", "DROP SCHEMA engram CASCADE")
    wait_until(create)


def test_a_damaged_description_is_reported_until_its_memory_is_removed(database, start):
    replica, client = start(database.url)
    client.CreateMemory(spec=SPEC)
    client.Store(memory="m", items=[item("a", "000000")])
    database.sql("UPDATE engram.memories SET state = set_byte(state, 3, get_byte(state, 3) # 1)")
    wait_until(lambda: not serving(replica))
    assert "its log" in replica.run("health", status=3).stderr
    assert 'memory "m"' in replica.log.read_text()
    assert contents(client, allow_stale=True) == [("a", "000000")]
    manual = (ROOT / "docs" / "cluster.md").read_text()
    database.sql(manual.split("```sql")[1].split("```")[0].replace("NAME", "m"))
    wait_until(lambda: serving(replica))
    assert not client.ListMemories().memories


def test_the_data_flag_wins_over_the_database_variable(database, server, tmp_path):
    server.run("create", "m", "--key-bits", 6)
    server.run("backup", tmp_path / "file")
    done = engramd(
        "restore", tmp_path / "file", "--data", tmp_path / "home", ENGRAM_POSTGRES=database.url
    )
    assert done.returncode == 0 and (tmp_path / "home" / "engram.db").exists()


def test_memories_move_into_a_cluster_and_back(database, server, tmp_path):
    def backup(source, name):
        replies = Stock(source.address).Backup()
        (tmp_path / name).write_bytes(b"".join(reply.data for reply in replies))
        return tmp_path / name

    client = Stock(server.address)
    client.CreateMemory(spec={"name": "net", "model": "MODEL_HEBB", "key_bits": 6})
    client.Store(memory="net", items=[item("a", "010101", payload=b"\0\xff", tags=["t"])])
    client.CreateMemory(spec={"name": "m", "key_bits": 32, "radius": 3})
    client.Store(memory="m", items=[item(str(n), f"{n:08x}") for n in range(5000)])
    client.DeleteItems(memory="m", ids=["7"])
    there = backup(server, "there")
    assert engramd("restore", there, "--postgres", database.url).returncode == 0

    with Replica(tmp_path / "replica", database.url) as replica:
        assert "stop it first" in engramd("restore", there, "--postgres", database.url).stderr
        for side in (client, Stock(replica.address)):
            assert side.Store(memory="m", items=[item("0", "ffffffff")]).fates == [REPLACED]
        back = backup(replica, "back")
    assert engramd("restore", back, "--data", tmp_path / "home").returncode == 0
    with Server(tmp_path / "home") as home:
        for name in ("m", "net"):
            assert home.json("export", name) == server.json("export", name)
            assert home.json("info", name)[0]["model"] == server.json("info", name)[0]["model"]


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (1, "--postgres postgresql://engram:hunter2@{open}/postgres"),
        (1, "--postgres postgresql://engram:hunter2@{closed}/postgres"),
        (1, "--postgres postgresql://{open}/postgres?user=engram&password=hunter2"),
        (2, "--postgres postgresql://engram:hunter2%zz@{open}/postgres"),
        (2, "--postgres postgresql://engram:x@{open}/hunter2@{open}/postgres"),
        (2, "--postgres postgresql://{open}/hunter2@{open}/postgres"),
        (2, "--postgres postgresql://engram@127.0.0.1:hunter2/postgres"),
        (2, "--postgres postgresql://{open}/postgres&password=hunter2"),
        (2, "--postgres postgresql://{open}/postgres?password=x&hunter2"),
        (2, "--postgres postgresql://{open}/postgres?password=x&hunter2=y"),
        (2, "--postgres postgresql://{open}/postgres?sslpassword=x&sslmode=prefer&hunter2=y"),
        (2, "--postgres postgresql://{open}/postgres?passwd=hunter2"),
        (2, "--postgres postgresql://engram:hunter2@[::1/postgres"),
        (2, "--postgres engram:hunter2@{open}"),
        (2, "--postgress postgresql://engram:hunter2@{open}/postgres"),
        (2, "--postgres postgresql://engram:hunter2@{open}/postgres --data unused"),
    ],
)
def test_no_refusal_shows_the_password(database, status, arguments):
    hosts = {"open": f"127.0.0.1:{database.port}", "closed": f"127.0.0.1:{free_port()}"}
    done = engramd(
        *arguments.format(**hosts).split(), PGHOST="127.0.0.1", PGPORT=str(database.port)
    )
    assert done.returncode == status and done.stderr
    assert "hunter2" not in done.stdout + done.stderr
