"""engram demo, on Debian's Unifont."""

import re
import signal
import subprocess
from collections import Counter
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

    wide = re.findall(r":(\w{64})$", FONT.read_text(), re.MULTILINE)
    assert f"Stored {len(wide):,} glyphs" in output
    assert max(map(len, output.splitlines())) <= 80
    assert "U+8A18" in output and "█" in output and "▒" in output
    assert shares(output, "10% noise")[0] > 90
    # Half a glyph gives the whole exactly when no other glyph has that half.
    halves = Counter(bitmap[:32] for bitmap in set(wide))
    unique = 100 * sum(halves[bitmap[:32]] == 1 for bitmap in wide) / len(wide)
    assert shares(output, "half hidden") == [round(unique, 1), round(100 - unique, 1)]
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
