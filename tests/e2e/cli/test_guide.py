"""Runs the commands that the docs show, and compares what they print.

In a `console` block, `$ cat FILE` of a file that is not there yet creates it from the lines shown.
A `python` block is run as it stands.
"""

import os
import re
import subprocess
import sys

import pytest
from harness import BIN, ENV, ROOT


@pytest.mark.parametrize("page", ["../README.md", "guide.md", "files.md"])
def test_the_commands_print_what_the_page_shows(server, tmp_path, page):
    folder = tmp_path / "work"
    folder.mkdir()
    env = ENV | {"PATH": f"{BIN}{os.pathsep}{ENV['PATH']}", "ENGRAM_SERVER": server.address}
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"^```(console|python)\n(.*?)^```", text, re.M | re.S)
    assert blocks
    for language, block in blocks:
        if language == "python":
            subprocess.run([sys.executable, "-c", block], cwd=folder, check=True, timeout=60)
            continue
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, shown = step.split("\n", 1)
            if (cat := re.fullmatch(r"cat (\S+)", command)) and not (folder / cat[1]).exists():
                (folder / cat[1]).write_text(shown)
            done = subprocess.run(
                ["bash", "-c", f"exec 2>&1; {command}"],
                cwd=folder,
                env=env,
                stdout=subprocess.PIPE,
                text=True,
                timeout=60,
            )
            printed = [line.rstrip() for line in done.stdout.splitlines()]
            assert printed == shown.splitlines(), command
