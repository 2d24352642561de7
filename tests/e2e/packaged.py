"""Builds the Python client from a copy of the tree. `engram` is the package in that wheel."""

import atexit
import importlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ENV, ROOT

OFFLINE = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]


def run(*command, env=ENV, **options):
    """Returns the standard output of a command that must succeed."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=env, timeout=900, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_client(folder):
    """Copies all that the clients are built from, and so nothing of the server."""
    generated = shutil.ignore_patterns("build", "dist", "*.egg-info", "*.binpb", "__pycache__")
    for name in ("client", "proto"):
        shutil.copytree(ROOT / name, folder / name, ignore=generated)
    shutil.copy(ROOT / "CMakeLists.txt", folder)
    return folder


_FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, _FOLDER)
_SOURCE = copy_client(_FOLDER) / "client" / "python"
run(sys.executable, "-m", "pip", "wheel", "--no-deps", *OFFLINE, "-w", _FOLDER, _SOURCE)
(WHEEL,) = _FOLDER.glob("*.whl")
sys.path.insert(0, str(WHEEL))
engram = importlib.import_module("engram")
