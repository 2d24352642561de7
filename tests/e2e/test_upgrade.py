"""A data directory or a backup of format 1 opens whole, whatever befalls the upgrade."""

import errno
import itertools
import lzma
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import harness
import pytest
from format1 import FIXTURES, HISTORY, LITTER, check_whole
from harness import Server
from test_damage import refusal
from test_durability import fault  # noqa: F401 (a fixture)
from test_erasure import History, found

OWN_FILES = {"engram.db", "engram.db-wal", "engram.db-shm", "engram.commits"}
STOPPED = lzma.decompress((FIXTURES / "format1.db.xz").read_bytes())


def old_directory(folder):
    """As a kill left it, with commits in its log, and deleted bytes in both of its files."""
    folder.mkdir()
    for name in OWN_FILES:
        (folder / name).write_bytes(HISTORY[f"killed/{name}"])
    assert all(LITTER in (folder / name).read_bytes() for name in ("engram.db", "engram.db-wal"))
    return folder


def check_upgrade(data):
    with Server(data) as server:
        assert not found(data, [LITTER])
        assert {path.name for path in data.iterdir()} == OWN_FILES
        check_whole(server)


def try_to_start(data):
    """The exit status and the log of a start that fails, or None if the server comes up."""
    command = [harness.BIN / "engramd", "--listen", "127.0.0.1:0", "--data", data]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=harness.ENV, text=True, **pipes) as process:
        if not process.stdout.readline():
            return process.wait(), process.stderr.read()
        process.kill()
    return None


def restore(backup, data):
    command = [harness.BIN / "engramd", "restore", backup, "--data", data]
    subprocess.run(command, env=harness.ENV, check=True, capture_output=True)


def test_a_database_that_was_stopped_opens_whole(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "engram.db").write_bytes(STOPPED)
    with Server(data) as server:
        check_whole(server, (FIXTURES / "format1.json").read_text())


def test_a_backup_opens_whole(tmp_path):
    (tmp_path / "backup").write_bytes(HISTORY["backup"])
    restore(tmp_path / "backup", tmp_path / "data")
    with Server(tmp_path / "data") as server:
        check_whole(server, revisions=False)


def test_the_upgrade_erases_and_happens_once(tmp_path):
    data = old_directory(tmp_path / "data")
    if os.geteuid() == 0:
        shutil.chown(data / "engram.db", "nobody")
    owner = (data / "engram.db").owner()
    check_upgrade(data)
    assert (data / "engram.db").owner() == owner
    # Release 1 reads the format from these bytes, before it touches anything.
    assert (data / "engram.db").read_bytes()[60:64] == b"\0\0\0\2"
    with Server(data) as server:
        assert server.log.read_text().count("upgrading engram.db") == 1


@pytest.mark.parametrize(
    ("call", "stride", "error"),
    [("sync", 1, 0), ("sync", 1, errno.EIO), ("write", 5, 0), ("write", 5, errno.ENOSPC)],
)
def test_an_upgrade_that_fails_loses_nothing(fault, tmp_path, call, stride, error):  # noqa: F811
    logs = []
    for skip in itertools.count(0, stride):
        data = old_directory(tmp_path / str(skip))
        fault.write_text(f"{call} {error} {skip}")
        failure = try_to_start(data)
        fault.unlink()
        if failure is None:
            break
        status, log = failure
        logs.append(log)
        assert status == (1 if error else -signal.SIGKILL)
        if error:
            assert os.strerror(error) in log
            assert {path.name for path in data.iterdir()} <= OWN_FILES
        check_upgrade(data)
    assert any(("lost nothing" if error else "upgrading") in log for log in logs)
    assert any("needs 1 MiB of free space" in log for log in logs) == (error == errno.ENOSPC)


def test_the_upgrade_does_not_take_a_lost_log_for_a_clean_stop(tmp_path):
    data = old_directory(tmp_path / "data")
    (data / "engram.db-wal").unlink()
    assert "commits that were acknowledged" in refusal(data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE memories SET name = 'other' WHERE name = 'exact'", '"other": its description'),
        ("DELETE FROM memories WHERE name = 'exact'", "memories but should hold"),
        ("UPDATE runs_3 SET first = first + 1000000", "fails its checksum"),
        ("DELETE FROM runs_3", "found 0 items"),
    ],
)
def test_the_upgrade_names_damage_and_keeps_the_database(tmp_path, damage, cause):
    data = tmp_path / "data"
    data.mkdir()
    (data / "engram.db").write_bytes(STOPPED)
    with closing(sqlite3.connect(data / "engram.db")) as database:
        database.executescript(damage)
    said = refusal(data)
    assert cause in said and "free space" not in said


def test_the_upgrade_refuses_to_leave_the_target_of_a_link_behind(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    target = tmp_path / "elsewhere.db"
    target.write_bytes(STOPPED)
    (data / "engram.db").symlink_to(target)
    assert "symbolic link" in refusal(data)


def test_a_restore_upgrades_too(server, tmp_path):
    history = History(server)
    server.run("backup", tmp_path / "backup")
    data = old_directory(tmp_path / "old")
    restore(tmp_path / "backup", data)
    assert not found(data, [LITTER])
    with Server(data) as restored:
        history.check_live(restored)
