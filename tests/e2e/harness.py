"""Starts engramd and runs engram, as a user would."""

import json
import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("ENGRAM_TEST_BIN", ROOT / "build" / "bin"))
SANITIZED = BIN.parent.name == "build-asan"
# The developer's own settings must not reach the programs under test.
ENV = {name: value for name, value in os.environ.items() if not name.startswith("ENGRAM_")}


class Server:
    def __init__(self, data, *flags):
        self.data = Path(data)
        self.flags = flags
        self.log = self.data.with_name(self.data.name + ".log")
        self.start()

    def journal(self):
        return ["--data", self.data]

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [BIN / "engramd", "--listen", "127.0.0.1:0", *self.journal(), *self.flags],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=ENV,
            )
        with self.process.stdout as output:
            line = output.readline()
        assert line.startswith("listening on "), self.log.read_text()
        self.address = line.split()[-1]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(timeout=30)

    def pause(self):
        """Returns once every thread has stopped, which sending the signal does not wait for."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def restart(self, how=signal.SIGTERM):
        self.stop(how)
        self.start()

    def command(self, *arguments):
        return [str(part) for part in (BIN / "engram", "--server", self.address, *arguments)]

    def run(self, *arguments, status=0, **options):
        """Runs engram, checks its exit status, and returns the finished process."""
        done = subprocess.run(
            self.command(*arguments),
            capture_output=True,
            text=True,
            env=ENV,
            timeout=120,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        """Runs engram --json, and returns one object per line."""
        output = self.run("--json", *arguments, **options).stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            assert self.stop() == 0, self.log.read_text()
