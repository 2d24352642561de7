"""A private PostgreSQL server on loopback, from Debian's package.

As a program, it starts one, prints its URL, and stops it when its output is closed.
"""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import Server

PROGRAMS = max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: int(p.parts[4])
).parent
PASSWORD = "s3cret-Xy"
# PostgreSQL refuses to run as root.
OWNER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
ENV = {"PGPASSWORD": PASSWORD, "LC_ALL": "C"}


def free_port():
    """Below the range that the kernel hands out, so that it stays free while a server restarts."""
    for port in range(20000 + int.from_bytes(os.urandom(2), "big") % 10000, 32000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise OSError("no free port")


def url(*ports, database="postgres"):
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"postgresql://engram:{PASSWORD}@{hosts}/{database}"


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Postgres:
    """A new server, or a standby of `primary`. Keywords are settings."""

    def __init__(self, primary=None, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="engram-postgres-"))
        self.data = self.folder / "data"
        self.port = free_port()
        self.url = url(self.port)
        self.settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        (self.folder / "password").write_text(PASSWORD)
        if OWNER:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, OWNER["user"], OWNER["group"])
        if primary:
            self.run("pg_basebackup", "-d", primary.url, "-D", self.data, "-RN", "-c", "fast")
        else:
            self.run("initdb", "-N", "-Uengram", "-Ascram-sha-256", "--pwfile=password", self.data)
        self.start()

    def run(self, program, *arguments, check=True):
        done = subprocess.run(
            [PROGRAMS / program, *arguments],
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=ENV,
            timeout=60,
            **OWNER,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def sql(self, statement):
        return self.run("psql", "-XAtq", "-d", self.url, "-c", statement).stdout.strip()

    def start(self):
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [PROGRAMS / "postgres", "-D", self.data, f"--port={self.port}", *settings],
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=ENV,
                **OWNER,
            )

        def ready():
            assert self.process.poll() is None, log.read_text()
            return self.run("pg_isready", "-d", self.url, check=False).returncode == 0

        wait_until(ready)

    def crash(self):
        """Stops at once, with no checkpoint and no goodbye to a standby."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(timeout=30)

    def promote(self):
        self.sql("SELECT pg_promote()")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)


class Replica(Server):
    """An engramd on the database at `url`, with its log at `path`.log."""

    def __init__(self, path, url, *flags):
        self.url = url
        super().__init__(path, *flags)

    def journal(self):
        return ["--postgres", self.url]


if __name__ == "__main__":
    with Postgres(fsync="off") as server:
        print(server.url, flush=True)
        closed = select.poll()
        closed.register(sys.stdout, 0)
        closed.poll()
