"""engram demo, on Debian's Unifont."""

import re
import signal
import subprocess
from pathlib import Path

from harness import ENV

FONT = Path("/usr/share/unifont/unifont.hex")


def shares(output, row):
    line = re.search(rf"^{row}  .*", output, re.MULTILINE)[0]
    return [float(share) for share in re.findall(r"([\d.]+)%", line[len(row) :])]


def test_demo_recalls_the_font_and_touches_no_other_memory(server):
    server.run("create", "engram-demo", "--key-bits", 8)
    server.run("store", "engram-demo", "ff")
    before = server.json("list")
    output = server.run("demo").stdout
    assert server.json("list") == before

    wide = [line for line in FONT.read_text().split() if len(line.split(":")[1]) == 64]
    assert f"Stored {len(wide):,} glyphs" in output
    assert max(map(len, output.splitlines())) <= 80
    assert "U+8A18" in output and "█" in output and "▒" in output
    assert shares(output, "10% noise")[0] > 90
    assert shares(output, "half hidden")[0] > 80
    assert shares(output, "exact")[-1] > 95
    assert shares(output, "hebb")[0] == 100 and shares(output, "hebb")[-1] < 5


def test_an_interrupted_demo_leaves_no_memory(server):
    with subprocess.Popen(server.command("demo"), stdout=subprocess.PIPE, env=ENV) as demo:
        demo.stdout.readline()
        demo.send_signal(signal.SIGINT)
        demo.communicate()
    assert demo.returncode == -signal.SIGINT
    assert server.json("list") == []


def test_a_missing_font_names_the_remedy(server, tmp_path):
    assert "unifont" in server.run("demo", "--font", tmp_path / "none", status=2).stderr
