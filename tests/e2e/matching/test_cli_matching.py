"""What the CLI adds to matching: output for people, flags, and variants from words and files."""

import json
import subprocess

from harness import ENV, Server


def fill(server, *flags, **items):
    server.run("create", "m", "--key-bits", 8, *flags)
    rows = "".join(json.dumps({"id": id, "key": key}) + "\n" for id, key in items.items())
    server.run("store", "m", "--file", "-", input=rows)


def test_scores_shifts_and_variants_for_people(server):
    fill(server, "--measure", "tanimoto", a="11100000", b="00000011")
    assert server.run("recall", "m", "00000000", "01100000", "--variants", 2).stdout == (
        "cue      00000000\n"
        "output   11100000\n"
        "verdict  nearest\n"
        "SCORE  DISTANCE  VARIANT  ID\n"
        "0.667         1        1  a\n"
    )
    cues = "01110000\n00011000\n"
    flags = "--file", "-", "--shifts", 1, "--threshold", 0.5
    assert server.run("recall", "m", *flags, input=cues).stdout == (
        "CUE  VERDICT   SCORE  DISTANCE  SHIFT  ID  OUTPUT\n"
        "1    match     1.000         0     -1  a   11100000\n"
        "2    no_match\n"
    )
    server.run("recall", "m", "00011000", status=1)
    skipped = server.run("store", "m", "11000000", "--id", "c", "--unless-similar", 0.6)
    assert skipped.stdout == "skipped c: a scores at least 0.6\n"


def test_only_a_score_of_1_is_shown_as_that(server):
    server.run("create", "m", "--key-bits", 4096, "--measure", "dice")
    server.run("store", "m", "f" * 1024, "--id", "a")
    rows = server.run("recall", "m", "--file", "-", input=f"{'f' * 1023}e\n{'0' * 1023}1\n").stdout
    assert [row.split()[2:] for row in rows.splitlines()[1:]] == [
        ["0.999", "1", "a", "f" * 24 + "..."],
        ["0.001", "4095", "a", "f" * 24 + "..."],
    ]


def test_info_and_list_show_the_settings(server):
    fill(server, "--measure=tanimoto", "--threshold=0.725", "--shifts=2", "--ring=4", "--step=3")
    shown = dict(line.split(None, 1) for line in server.run("info", "m").stdout.splitlines())
    expected = {"measure": "jaccard", "threshold": "0.725", "shifts": "2", "ring": "4", "step": "3"}
    assert shown.items() >= expected.items()
    assert server.run("list").stdout.splitlines()[1].split()[3:6] == ["jaccard", "0.725", "2"]


def test_a_flag_takes_only_what_is_plainly_its_kind_of_value(server):
    fill(server, "--measure", "dice", a="11110000")
    wrong = {
        "--threshold": ["", "0,7", "70%", "70", "nan", "inf", "-0.1", "0x.8", "0.7x", "1/2"],
        "--shifts": ["1.5", "-1", "0x1", "512", "4294967297"],
        "--variants": ["0", "1e0", "1025"],
        "--measure": ["", "2", "cosine"],
    }
    for flag, values in wrong.items():
        for value in values:
            error = server.run("recall", "m", "f0", flag, value, status=2).stderr
            assert error.startswith(f"engram: {flag}: expected "), error
    assert server.json("recall", "m", "c0", "--threshold", ".6", "--shifts", "010")[0]["matches"]


def test_variants_keep_their_labels_across_requests(server, tmp_path):
    server.run("create", "m", "--key-bits", 16, "--radius", 0)
    server.run("store", "m", "--file", "-", input="".join(f"{i:04x}\n" for i in range(3000)))
    rows = [
        f"cue {i}.{v},{i if v == i % 7 else 0xFFFF:04x}\n" for i in range(3000) for v in range(7)
    ]
    path = tmp_path / "cues.csv"
    path.write_text("id,key\n" + "".join(rows))
    expected = [(f"cue {i}.0", f"{i:04x}", i % 7) for i in range(3000)]
    for source in path, "-":
        answers = server.json(
            "recall", "m", "--variants", 7, "--file", source, input=path.read_text()
        )
        assert [(a["label"], a["output"], a["matches"][0]["variant"]) for a in answers] == expected


def test_a_cue_that_lacks_variants_is_refused(server, tmp_path):
    fill(server, a="11110000")
    path = tmp_path / "cues.txt"
    path.write_text("f0\n" * 5)
    # A pipe cannot be counted first, so its whole cues are answered.
    for words, answered in (["f0"] * 5, 0), (["--file", path], 0), (["--file", "-"], 2):
        command = "--json", "recall", "m", "--variants", 2, *words
        done = server.run(*command, input=path.read_text(), status=2)
        assert done.stderr == (
            "engram: --variants: is 2, which does not divide the 5 patterns given\n"
        )
        assert len(done.stdout.splitlines()) == answered
    done = server.run(*command, input="f0\nf0\nf0\nzz\n", status=2)
    assert "line 4" in done.stderr and len(done.stdout.splitlines()) == 1
    error = server.run("recall", "m", "--variants", 2, "f0", "f0", "f0", "zz", status=2).stderr
    assert error.startswith("engram: pattern 4: ")
    assert (
        "the 1 pattern given" in server.run("recall", "m", "--variants", 2, "f0", status=2).stderr
    )


def test_a_slow_pipe_gets_each_answer_when_its_cue_is_whole(server):
    fill(server, a="11110000", b="00001111")
    command = server.command("--json", "recall", "m", "--variants", 2, "--file", "-")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=ENV, text=True, **pipes) as process:
        for text, id, variant in ("10101010\n11110000\n00001111\n", "a", 1), ("10101010\n", "b", 0):
            process.stdin.write(text)
            process.stdin.flush()
            (match,) = json.loads(process.stdout.readline())["matches"]
            assert (match["id"], match["variant"]) == (id, variant)
    assert process.returncode == 0


def test_a_value_goes_with_every_variant(server):
    server.run("create", "m", "--key-bits", 8, "--value-bits", 8)
    server.run("store", "m", "--file", "-", input="id,key,value\na,f0,00\nb,0f,ff\n")
    (answer,) = server.json("complete", "m", "f0", "0f", "--variants", 2, "--value", "ff")
    assert (answer["verdict"], answer["matches"][0]["id"]) == ("match", "b")


def test_pairs_and_groups_for_people_keep_ids_as_text(server):
    fill(server, **{"a\x1b[2J": "11110000", "b\n": "11100000", "c": "00001111"})
    assert server.run("pairs", "m", "--measure", "tanimoto", "--threshold", 0.7).stdout == (
        "SCORE  DISTANCE  OLDER     YOUNGER\n0.750         1  a\\x1b[2J  b\\n\n"
    )
    assert server.run("groups", "m", "--radius", 1).stdout == (
        "GROUP  SIZE  ID\n    1     2  a\\x1b[2J\n    1     2  b\\n\n"
    )
    assert server.json("groups", "m", "--radius", 1) == [{"ids": ["a\x1b[2J", "b\n"]}]
    for flags, hint in ([], "--radius R"), (["--measure", "dice"], "--threshold X"):
        done = server.run("pairs", "m", *flags)
        assert done.stdout == "" and hint in done.stderr


def test_tags_narrow_pairs_and_groups_and_a_read_only_token_may_ask(tmp_path):
    (tmp_path / "write").write_text("write-0123456789abcdef")
    (tmp_path / "read").write_text("read-0123456789abcdef")
    write, read = (["--token-file", tmp_path / name] for name in ("write", "read"))
    with Server(tmp_path / "data", *write, "--read-token-file", tmp_path / "read") as server:
        server.run(*write, "create", "m", "--key-bits", 8, "--measure", "dice")
        rows = "id,key,tags\na,f0,x\nb,f0,y\nc,f0,x\n"
        server.run(*write, "store", "m", "--file", "-", input=rows)
        pairs = server.json(*read, "pairs", "m", "--tag", "x")
        assert pairs == [{"a": "a", "b": "c", "distance": 0, "score": 1}]
        assert server.json(*read, "groups", "m", "--tag", "x") == [{"ids": ["a", "c"]}]
        server.run(*read, "store", "m", "0f", "--unless-similar", 1, status=3)
        server.run("pairs", "m", status=3)
