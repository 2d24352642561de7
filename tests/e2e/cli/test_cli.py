"""The commands of engram: their output for people, their JSON, and their exit statuses."""

import json
import re
import shlex
import socket
import subprocess

import numpy as np
import pytest
import test_guide
from harness import BIN, ENV
from PIL import Image
from timing import with_short_timeout

PAIRS = {"a": ("000111", "110100"), "b": ("101010", "001011"), "c": ("001011", "100110")}


def engram(*arguments, **variables):
    return subprocess.run(
        [BIN / "engram", *arguments], capture_output=True, text=True, env=ENV | variables
    )


def fill(server, *flags, name="m"):
    server.run("create", name, "--key-bits", 6, "--value-bits", 6, *flags)
    for id, (key, value) in PAIRS.items():
        server.run("store", name, key, value, "--id", id)


def ids(answer):
    return [match["id"] for match in answer["matches"]]


def test_the_help_of_every_command_has_an_example():
    commands = re.findall(r"^  ([a-z]+)   ", engram("--help").stdout, re.MULTILINE)
    assert {"create", "demo"} <= set(commands)
    for command in commands:
        done = engram(command, "--help")
        assert done.returncode == 0
        assert f"Example:\n  engram {command}" in done.stdout
        assert max(map(len, done.stdout.splitlines())) <= 80


def test_the_manual_shows_real_output(server, tmp_path):
    test_guide.test_the_commands_print_what_the_page_shows(server, tmp_path, "cli.md")


def test_version():
    assert re.fullmatch(r"engram \d+\.\d+\.\d+\n", engram("--version").stdout)


@pytest.mark.parametrize(
    "line, cause",
    [
        ("", "a command is required"),
        ("stor m 1", 'no command "stor"'),
        ("create m", "--key-bits is required"),
        ("create m --key-bits 0", "from 1 to 65536"),
        ("create m --key-bits 8 --model hopfield", "exact|hebb|delta|willshaw"),
        ("recall m 1 --radius -1", "--radius: expected a whole number"),
        ("recall m 1 --radius 1 --radius 2", "--radius"),
        ("recall m 1 --clamp", '"--clamp"; see engram recall --help'),
        ("recall m 1 --diagonal nan", "from 0 to 1"),
        ("recall m 1 --file f", "not both"),
        ("recall m 1 --shape 1x1 --json", "needs --png"),
        ("store m 1 --key-column 2", "need --file"),
        ("store m 1 --encoding latin1", "need --file"),
        ("delete m -", "xargs"),
        ("delete m a - b", "xargs"),
        ("get m -", "xargs"),
        ("store m -", "--file -"),
        ("recall m -", "--file -"),
        ("complete m -", "--file -"),
        ("complete m 1 --png -", "name a file"),
        ("weights m --png -", "name a file"),
        ("store m --file f --id a", "--id-column"),
        ("list --timeout soon", "such as 500ms"),
        ("list --server nowhere", "HOST:PORT"),
    ],
)
def test_wrong_usage_is_status_2(line, cause):
    done = engram(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize("flag", ["--id", "--file", "--id-column"])
def test_an_empty_value_is_not_taken_for_none(flag):
    done = engram("store", "m", "1", flag, "")
    assert done.returncode == 2 and f"{flag}: expected some text" in done.stderr


@pytest.mark.parametrize("listens, cause", [(False, "refused"), (True, "timed out")])
def test_an_unreachable_server_is_status_3(listens, cause):
    def ask(timeout):
        done = engram("list", "--server", address, f"--timeout={timeout}")
        assert done.returncode == 3
        assert all(part in done.stderr for part in (f"cannot reach {address}", cause, "--server"))

    with socket.create_server(("127.0.0.1", 0)) if listens else socket.socket() as silent:
        if not listens:
            silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with_short_timeout(ask, 0.5)


def test_global_flags_stand_anywhere_or_come_from_the_environment(server):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{proxy.getsockname()[1]}"
        runs = [
            engram("health", "--json", "--server", server.address, ENGRAM_SERVER=dead),
            engram("health", ENGRAM_SERVER=server.address, ENGRAM_JSON="1", ENGRAM_TIMEOUT="1m"),
            engram("--json", "--server", server.address, "health", http_proxy=f"http://{dead}"),
        ]
    assert [json.loads(done.stdout)["status"] for done in runs] == ["serving"] * 3


def test_json_is_as_documented(server):
    fill(server)
    [answer] = server.json("recall", "m", "0010?1")
    assert answer == {
        "verdict": "match",
        "output": "100110",
        "matches": [{"id": "c", "distance": 0, "key": "001011", "value": "100110"}],
        "cue": "0010?1",
        "revision": 3,
    }
    [answer] = server.json("complete", "m", "--value", "10??10")
    assert (answer["verdict"], answer["key"], answer["value"]) == ("match", *PAIRS["c"])
    [info] = server.json("info", "m")
    described = {"name": "m", "model": "exact", "key_bits": 6, "value_bits": 6, "items": 3}
    assert info.items() >= described.items()
    assert server.json("list") == [info]
    assert server.json("store", "m", *PAIRS["a"], "--id", "a") == [{"id": "a", "fate": "unchanged"}]
    assert server.json("store", "m", "000110", "000000", "--id", "d", "--unless-within", 1) == [
        {"id": "d", "fate": "skipped", "blocking_id": "a"}
    ]
    assert server.json("get", "m", "x", "b") == [{"id": "b", "key": "101010", "value": "001011"}]
    assert server.json("delete", "m", "b", "x") == [
        {"id": "b", "deleted": True},
        {"id": "x", "deleted": False},
    ]


def test_output_for_people(server):
    fill(server)
    server.run("store", "m", "111111", "000000", "--id", "記憶", "--payload", "p", "--tag", "t")
    assert server.run("recall", "m", "001011").stdout.splitlines() == [
        "cue      001011",
        "output   100110",
        "verdict  match",
        "DISTANCE  ID  KEY",
        "       0  c   001011",
    ]
    table = server.run("recall", "m", "--file", "-", "--radius", 1, input="111110\n010000\n101011")
    assert table.stdout.splitlines() == [
        "CUE  VERDICT    DISTANCE  ID    TAGS  PAYLOAD  OUTPUT",
        "1    match             1  記憶  t     p        000000",
        "2    no_match",
        "3    ambiguous         1  b                    ?0??1?",
        "3    ambiguous         1  c",
    ]


def test_exit_statuses_of_calls(server):
    fill(server, "--radius", 0)
    server.run("recall", "m", "111111", status=1)
    server.run("recall", "m", "111111", "000111")
    server.run("recall", "m", "111111", "--radius", 3)
    server.run("get", "m", "x", status=1)
    for line, cause in [
        ("recall nope 000111", "engram list"),
        ("recall m 000111 00011", "cue 2"),
        ("recall m 000111 --tie low", "--tie"),
        ("complete m 000111 --max-steps 3", "--max-steps"),
        ("recall m", "give a cue"),
        ("recall m --file /dev/null", "no cue"),
        ("recall m 000111 --shape 4x4", "16 pixels"),
        ("store m 000111", "a KEY and a VALUE"),
        ("store m 00?111 000000", "--unknown"),
        ("create m --key-bits 6", "exists"),
        ("drop m", "3 items"),
    ]:
        assert cause in server.run(*line.split(), status=2).stderr
    assert server.json("info", "m")[0]["items"] == 3
    server.run("drop", "m", "--yes")
    assert server.json("list") == []


@pytest.mark.parametrize(
    "cue, output",
    [
        (["11111010"], "11111011"),
        (["FA"], "fb"),
        (["0xfa"], "0xfb"),
        (["250", "--notation", "int"], "251"),
        (["-6", "--notation", "int"], "-5"),
        (["+g==", "--notation", "base64"], "+w=="),
        (["1111101?"], "11111011"),
        (["1111101*"], "11111011"),
        (["0b11111010"], "11111011"),
        (["\\xfa"], "fb"),
        (["122", "--notation", "int8-offset"], "123"),
        (["1111101?", "--notation", "hex"], "fb"),
        (["-1 1 1 1 1 -1 1 1"], "11111011"),
        (["-1", "1", "1", "1", "1", "-1", "1", "1"], "11111011"),
        (["1,1,1,1,1,0,1,0"], "11111011"),
    ],
)
def test_answers_in_the_notation_of_the_cue(server, cue, output):
    server.run("create", "m", "--key-bits", "08")
    server.run("store", "m", "-5", "--notation", "int")
    assert [answer["output"] for answer in server.json("recall", "m", *cue)] == [output]


def test_tags_and_wildcards(server):
    server.run("create", "list", "--key-bits", 8, "--unknown", "wildcard")
    server.run("store", "list", "--tag", "x", "1???????", "--tag", "y", "--id", "short")
    server.run("store", "list", "--file", "-", "--tag", "x", input="id,key\nlong,101?????\n")
    ask = ("recall", "list", "--tag", "x", "a0", "--radius", 0)
    assert ids(*server.json(*ask)) == ["long", "short"]
    assert ids(*server.json(*ask, "--tag", "y")) == ["short"]
    assert server.run(*ask, "--tag", "", status=2).stderr.startswith("engram: --tag: has 0 bytes")


@pytest.mark.parametrize("id", ["[a,b]", "++", "--json", "-x", "-", "{}", "health"])
def test_any_id_is_only_an_id(server, id):
    fill(server)
    server.run("store", "m", "111111", "000000", f"--id={id}", "--payload", id, "--tag", id)
    [item] = server.json("get", "m", "--", id)
    assert (item["id"], item["payload"], item["tags"]) == (id, id, [id])
    server.run("delete", "m", "x", "--", id)
    assert [item["id"] for item in server.json("export", "m")] == list(PAIRS)


def test_ids_from_standard_input_go_the_way_that_the_refusal_of_a_dash_says(server):
    fill(server)
    error = server.run("delete", "m", "-", input="a\nb\n", status=2).stderr
    [advice] = re.findall("`(.*)`", error)
    command = advice.replace("NAME", "m").replace("engram", shlex.join(server.command()))
    subprocess.run(command, shell=True, input=b"a\nb\n", env=ENV, check=True)
    assert [item["id"] for item in server.json("export", "m")] == ["c"]


def test_users_text_cannot_drive_the_terminal(server):
    text = "\x1b[2J\x9b\r\n\u202e\x07"
    server.run("create", "m", "--key-bits", 8)
    runs = [
        server.run("store", "m", "ff", "--id", text, "--tag", text, "--payload", text + "\udcff"),
        server.run("store", "m", "fe", "--unless-within", 1),
        server.run("get", "m", text, text + "x"),
        server.run("recall", "m", "ff"),
        server.run("recall", "m", "--file", "-", input="ff"),
        server.run("recall", "m", "--file", text, status=2),
        server.run("info", text, status=2),
        server.run(text, status=2),
    ]
    for done in runs:
        shown = done.stdout + done.stderr
        assert "[2J" in shown
        assert shown.isascii() and shown.replace("\n", "").isprintable()


def test_weights_and_explain(server, tmp_path):
    fill(server, "--model", "willshaw")
    keys, values = (np.array([list(map(int, p[side])) for p in PAIRS.values()]) for side in (0, 1))
    weights = np.minimum(keys.T @ values, 1)
    assert server.json("weights", "m")[0]["weights"] == weights.tolist()
    assert (np.loadtxt(server.run("weights", "m").stdout.splitlines()) == weights).all()
    server.run("weights", "m", "--png", tmp_path / "w.png")
    picture = Image.open(tmp_path / "w.png").convert("L").resize((6, 6), Image.NEAREST)
    assert ((np.array(picture) < 255) == weights).all()

    sums = (keys[2] @ weights).tolist()
    [answer] = server.json("recall", "m", "001011", "--explain")
    assert answer["trace"][0]["net_inputs"] == sums
    explained = server.run("recall", "m", "001011", "--explain").stdout
    assert f"net inputs  {' '.join(map(str, sums))}\nstate       100110" in explained

    server.run("create", "empty", "--key-bits", 2)
    assert server.json("weights", "empty")[0]["weights"] == [[], []]


def test_weights_that_span_many_messages(server, tmp_path):
    keys = np.random.default_rng(1).choice([-1, 1], (3, 2100))
    np.save(tmp_path / "keys.npy", keys)
    server.run("create", "m", "--key-bits", 2100, "--model", "hebb")
    server.run("store", "m", "--file", tmp_path / "keys.npy")
    assert server.json("weights", "m")[0]["weights"] == (keys.T @ keys).tolist()
    server.run("weights", "m", "--png", tmp_path / "w.png")
    assert Image.open(tmp_path / "w.png").size == (1050, 1050)


def test_a_store_that_overfills_a_network_says_so(server):
    keys = [f"{key:016x}\n" for key in np.random.default_rng(2).integers(2**63, size=200)]
    server.run("create", "m", "--key-bits", 64, "--model", "hebb")
    assert server.run("store", "m", "--file", "-", input="".join(keys[:3])).stderr == ""
    assert "m is forgetting" in server.run("store", "m", "--file", "-", input="".join(keys)).stderr
    [info] = server.json("info", "m")
    assert info["load"] == 200 / 64 > info["capacity"]
    assert f"{info['recalled']} of {info['sampled']} sampled" in server.run("info", "m").stdout


def test_pictures_are_drawn_and_written(server, tmp_path):
    ring = np.array([[1, 1, 1, 1], [1, 0, 0, 1], [1, 0, 0, 1], [1, 1, 1, 1]], bool)
    server.run("create", "m", "--key-bits", 16)
    server.run("store", "m", "f99f", "--id", "ring")
    assert server.run("complete", "m", "11111001????????", "--shape", "4x4").stdout.startswith(
        "cue     key\n┌────┐  ┌────┐\n│█▀▀█│  │█▀▀█│\n│▒▒▒▒│  │█▄▄█│\n└────┘  └────┘\n"
    )
    cues = tmp_path / "cues"
    cues.mkdir()
    for name in ("one", "two"):
        Image.fromarray(~(ring ^ (np.arange(16) == 5).reshape(4, 4))).save(cues / f"{name}.png")
    server.run("complete", "m", "--file", cues / "one.png", "--png", tmp_path / "out.png")
    server.run("complete", "m", "--file", cues, "--png", tmp_path / "out")
    for path in ("out.png", "out/one.png", "out/two.png"):
        assert ((np.array(Image.open(tmp_path / path).convert("L")) == 0) == ring).all()
    assert (
        "overwrite" in server.run("complete", "m", "--file", cues, "--png", cues, status=2).stderr
    )
    done = server.run("complete", "m", "f99f", "--png", tmp_path / "no.png", status=2)
    assert "--shape" in done.stderr


def test_bench_measures_and_leaves_nothing(server):
    rows = server.json("bench", "--items", 2000, "--duration", "20ms", "--clients", 2)
    assert [row["work"] for row in rows] == ["store", "batch", "unary", "stream"]
    assert rows[0]["count"] == 2000
    assert all(row["recalled"] == row["count"] > 0 for row in rows[1:])
    assert all(0 < row["p50_us"] <= row["p99_us"] for row in rows[2:])
    assert server.json("list") == []
