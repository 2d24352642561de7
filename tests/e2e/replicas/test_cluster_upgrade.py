"""A schema of format 1 opens whole, whatever befalls the upgrade and whoever else is there."""

import contextlib
import itertools
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from format1 import HISTORY, LITTER, check_whole
from harness import BIN, ENV
from postgres import ENV as POSTGRES_ENV
from postgres import PROGRAMS, Postgres, Replica, wait_until
from test_backup import STRACE
from test_cluster import engramd

FORMAT = "SELECT version FROM engram.format"
# It changes with any row that release 1 would read.
OLD_ROWS = (
    "SELECT md5(string_agg(line, '' ORDER BY line)) FROM (SELECT m::text FROM engram.memories m"
    " UNION ALL SELECT r::text FROM engram.runs r UNION ALL SELECT c::text FROM engram.commits c"
    " UNION ALL SELECT f::text FROM engram.format f) t (line)"
)
LAYOUT = (
    "SELECT string_agg(concat_ws(' ', relname, reloptions, attname, atttypid, attstorage,"
    " attstattarget), ',' ORDER BY relname, attnum) FROM pg_class JOIN pg_attribute"
    " ON attrelid = pg_class.oid WHERE relnamespace = 'engram'::regnamespace"
)
# What each connection of release 1 does first. It goes on only if it then finds format 1.
ENTER = "SELECT pg_try_advisory_lock_shared(1164863346, 1)"


@pytest.fixture(scope="module")
def shared_database():
    with Postgres(fsync="off") as running:
        (running.folder / "schema.sql").write_bytes(HISTORY["schema.sql"])
        yield running


@pytest.fixture
def database(shared_database):
    load = ["-c", "DROP SCHEMA IF EXISTS engram CASCADE", "-f", "schema.sql"]
    shared_database.run("psql", "-X1", "-vON_ERROR_STOP=1", "-d", shared_database.url, *load)
    return shared_database


@contextlib.contextmanager
def session(database, statement):
    """Keeps a connection open, with whatever locks the statement takes."""
    command = [PROGRAMS / "psql", "-XAtq", "-d", database.url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=POSTGRES_ENV, text=True, **pipes) as psql:
        print(f"{statement};", file=psql.stdin, flush=True)
        assert psql.stdout.readline() == "t\n"
        yield


def wait_for_all_to_leave(database):
    wait_until(lambda: database.sql("SELECT count(*) FROM pg_locks WHERE classid > 0") == "0")


def test_the_schema_opens_whole_and_is_as_a_new_one(database, tmp_path):
    litter = f"SELECT count(*) FROM engram.runs WHERE position('{LITTER.decode()}' IN items) > 0"
    assert database.sql(litter) != "0"
    with Replica(tmp_path / "a", database.url), Replica(tmp_path / "b", database.url) as second:
        assert (database.sql(FORMAT), database.sql(litter)) == ("2", "0")
        check_whole(second)
    assert "upgrading" not in second.log.read_text()
    upgraded = database.sql(LAYOUT)
    database.sql("DROP SCHEMA engram CASCADE")
    with Replica(tmp_path / "fresh", database.url):
        assert database.sql(LAYOUT) == upgraded


def test_the_upgrade_is_refused_while_release_1_is_connected(database, tmp_path):
    before = database.sql(OLD_ROWS)
    with session(database, ENTER):
        refused = engramd("--postgres", database.url)
    assert refused.returncode == 1
    assert "while release 1 is connected to it: psql at 127.0.0.1" in refused.stderr
    assert "stop every replica of release 1" in refused.stderr
    assert database.sql(OLD_ROWS) == before
    wait_for_all_to_leave(database)
    with Replica(tmp_path / "new", database.url) as replica:
        check_whole(replica)


def test_replicas_that_start_at_once_wait_for_one_upgrade(database, tmp_path):
    logs = [tmp_path / f"{name}.log" for name in "abc"]
    with ThreadPoolExecutor(len(logs)) as pool, contextlib.ExitStack() as running:
        with session(database, "SELECT pg_advisory_lock(1164863346, 0) IS NOT NULL"):
            starts = [pool.submit(Replica, log.with_suffix(""), database.url) for log in logs]
            wait_until(lambda: all(log.exists() and "waiting" in log.read_text() for log in logs))
        replicas = [running.enter_context(start.result()) for start in starts]
        check_whole(replicas[0])
    assert sum("upgrading" in log.read_text() for log in logs) == 1


def test_a_kill_at_any_statement_leaves_one_format_whole(database, tmp_path):
    """A restore upgrades as a replica does, and then ends by itself."""
    before = database.sql(OLD_ROWS)
    (tmp_path / "backup").write_bytes(HISTORY["backup"])
    restore = [BIN / "engramd", "restore", tmp_path / "backup", "--postgres", database.url]
    interrupted = 0
    for nth in itertools.count(1, 3):
        kill = [*STRACE, "-o", tmp_path / "trace", "-e", f"inject=sendto:signal=KILL:when={nth}"]
        done = subprocess.run([*kill, *restore], env=ENV, capture_output=True, text=True)
        assert done.returncode == -signal.SIGKILL, done.stderr
        wait_for_all_to_leave(database)
        if database.sql(OLD_ROWS) != before:
            break
        interrupted += "upgrading" in done.stderr
    assert interrupted > 7
    assert database.sql(FORMAT) == "2"
    with Replica(tmp_path / "new", database.url) as replica:
        check_whole(replica)


def test_a_full_disk_loses_nothing(database, tmp_path):
    before = database.sql(OLD_ROWS)
    # The upgrade's last step, which comes after all of the copying, gets the error of a full disk.
    database.sql(
        "CREATE FUNCTION engram.fail() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN RAISE disk_full; END';"
        "CREATE TRIGGER fail BEFORE UPDATE ON engram.format EXECUTE FUNCTION engram.fail()"
    )
    refused = engramd("--postgres", database.url)
    assert refused.returncode == 1
    assert "needs up to 1 MiB" in refused.stderr and "disk_full" in refused.stderr
    assert database.sql(OLD_ROWS) == before
    database.sql("DROP TRIGGER fail ON engram.format")
    with Replica(tmp_path / "new", database.url) as replica:
        check_whole(replica)


def test_the_upgrade_does_not_hide_a_loss(database):
    database.sql("DELETE FROM engram.runs WHERE first = (SELECT max(first) FROM engram.runs)")
    before = database.sql(OLD_ROWS)
    refused = engramd("--postgres", database.url)
    assert refused.returncode == 1
    assert 'memory "many": found' in refused.stderr
    assert database.sql(OLD_ROWS) == before


def test_the_upgrade_names_what_depends_on_the_old_tables(database):
    database.sql(
        "CREATE VIEW engram.names AS SELECT name FROM engram.memories;"
        "CREATE PUBLICATION feed FOR TABLE engram.runs;"
        "CREATE POLICY own ON engram.commits USING (true);"
        "CREATE FUNCTION engram.one(engram.dropped) RETURNS int LANGUAGE sql AS 'SELECT 1'"
    )
    refused = engramd("--postgres", database.url)
    assert refused.returncode == 1 and "MiB" not in refused.stderr
    for name in ("view names", "publication feed", "policy own", "function one"):
        assert name in refused.stderr
    assert database.sql(FORMAT) == "1"


def test_the_upgrade_names_a_reader_that_holds_a_table(database):
    with session(database, "BEGIN; SELECT count(*) > 0 FROM engram.runs"):
        refused = engramd("--postgres", database.url)
    assert refused.returncode == 1 and "MiB" not in refused.stderr
    assert 'in use by "psql (backend' in refused.stderr
    assert database.sql(FORMAT) == "1"
