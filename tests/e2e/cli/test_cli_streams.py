"""engram on large files, pipes and terminals, and when it is stopped."""

import contextlib
import fcntl
import json
import pty
import random
import re
import signal
import subprocess
import sys
import termios
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ENV
from timing import LONGEST_WAIT, wait_until, with_short_timeout


def keys(count, seed=0):
    draw = random.Random(seed)
    return [f"{draw.getrandbits(64):016x}" for _ in range(count)]


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


@contextlib.contextmanager
def start(server, *arguments, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = server.command(*arguments)
    with subprocess.Popen(command, text=True, env=ENV, **pipes | streams) as process:
        watchdog = threading.Timer(LONGEST_WAIT, process.kill)
        watchdog.daemon = True
        watchdog.start()
        yield process
    watchdog.cancel()


def ask(process, line):
    process.stdin.write(line + "\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def unread_bytes(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def read_screen(screen):
    """All that a terminal shows until it is closed, which reading it reports as an error."""
    text = b""
    with open(screen, "rb", buffering=0) as shown, contextlib.suppress(OSError):
        while more := shown.read(4096):
            text += more
    return text.decode()


def said_stored(text):
    return int(re.search(r"stored ([\d,]+) item", text)[1].replace(",", ""))


def stored(server):
    return server.json("info", "m")[0]["items"]


@pytest.fixture
def server(server):
    server.run("create", "m", "--key-bits", 64)
    return server


@pytest.fixture
def many(tmp_path):
    path = tmp_path / "many.txt"
    path.write_text(lines(keys(200_000)))
    return path


def test_a_large_file_is_stored_and_answered_in_order(server, many):
    assert said_stored(server.run("store", "m", "--file", many).stdout) == 200_000
    answers = server.json("recall", "m", "--file", many)
    assert [answer["output"] for answer in answers] == many.read_text().split()
    assert all(answer["cue"] == answer["output"] for answer in answers)


def test_a_file_with_a_bad_line_stores_nothing(server, many):
    many.write_text(many.read_text() + "oops\n")
    error = server.run("store", "m", "--file", many, status=2).stderr
    assert "many.txt" in error and "200001" in error and "nothing was stored" in error
    assert stored(server) == 0


def test_a_pipe_with_a_bad_line_stores_all_before_it_and_says_so(server):
    rows = lines([*keys(50_000), "oops", *keys(5, seed=1)])
    error = server.run("store", "m", "--file", "-", input=rows, status=2).stderr
    assert said_stored(error) == stored(server) == 50_000


def test_cues_before_a_bad_one_are_answered(server):
    done = server.run(
        "recall", "m", "--file", "-", "--json", input=lines([*keys(3), "x"]), status=2
    )
    assert len(done.stdout.splitlines()) == 3


def test_a_slow_pipe_is_answered_line_by_line(server):
    piped = ("m", "--file", "-", "--json")
    with start(server, "store", *piped) as store, start(server, "recall", *piped) as recall:
        for key in keys(5):
            receipt = ask(store, key)
            assert ask(recall, key)["matches"][0]["id"] == receipt["id"]
    assert (store.returncode, recall.returncode) == (0, 0)


def test_waiting_for_input_is_no_timeout(server):
    def pause_for_longer(timeout):
        first, second = keys(2, seed=timeout)
        with start(server, "store", "m", "--file", "-", "--json", "--timeout", timeout) as store:
            ask(store, first)
            time.sleep(1.2 * timeout)
            assert ask(store, second)["fate"] == "created"

    with_short_timeout(pause_for_longer, 0.25)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_while_waiting_says_what_was_stored(server, how):
    with start(server, "store", "m", "--file", "-", "--json") as store:
        for key in keys(3):
            ask(store, key)
        store.send_signal(how)
        assert said_stored(store.stderr.read()) == stored(server) == 3
    assert store.returncode == -how


def test_the_tests_can_interrupt_when_they_run_as_a_background_job():
    test = f"{__file__}::{test_an_interrupt_while_waiting_says_what_was_stored.__name__}"
    job = ["sh", "-c", '"$@" & wait $!', "sh", sys.executable, "-m", "pytest", test]
    done = subprocess.run([*job, "-p", "no:cacheprovider"], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGPIPE])
def test_a_store_stopped_midway_says_exactly_what_was_stored(server, many, how):
    with start(server, "store", "m", "--file", many, "--json") as store:
        store.stdout.readline()
        if how == signal.SIGPIPE:
            store.stdout.close()
        else:
            store.send_signal(how)
        assert 0 < said_stored(store.stderr.read()) == stored(server) < 200_000
    assert store.returncode == -how


def test_an_interrupted_store_still_gives_a_receipt_for_each_item(server, many):
    with start(server, "store", "m", "--file", many, "--json") as store:
        first = store.stdout.readline()
        store.send_signal(signal.SIGINT)
        receipts = [json.loads(line) for line in [first, *store.stdout]]
        assert len(receipts) == said_stored(store.stderr.read()) == stored(server)


def test_a_server_that_dies_leaves_the_count_honest(server, many):
    with start(server, "store", "m", "--file", many, "--json") as store:
        store.stdout.readline()
        server.restart(signal.SIGKILL)
        _, error = store.communicate()
    assert store.returncode == 3
    in_doubt = int(re.search(r"next ([\d,]+) may", error)[1].replace(",", ""))
    assert said_stored(error) <= stored(server) <= said_stored(error) + in_doubt


@pytest.mark.parametrize("line", ["export m", "weights m", "recall m --file {}"])
def test_a_closed_pipe_is_quiet_and_a_failed_write_is_not(server, many, line):
    server.run("store", "m", "--file", many)
    arguments = line.format(many).split()
    with start(server, *arguments) as reading:
        reading.stdout.read(1)
        reading.stdout.close()
        assert reading.stderr.read() == ""
    assert reading.returncode == -signal.SIGPIPE
    with open("/dev/full", "w") as full, start(server, *arguments, stdout=full) as writing:
        assert "No space left" in writing.stderr.read()
    assert writing.returncode == 3


def test_progress_shows_on_a_terminal_only(server, many):
    def export_slowly(errors):
        with start(server, "export", "m", stderr=errors) as export:
            export.stdout.readline()
            time.sleep(0.2)  # shorter work shows no bar
            return export.communicate()[1]

    server.run("store", "m", "--file", many)
    assert export_slowly(subprocess.PIPE) == ""
    screen, terminal = pty.openpty()
    with ThreadPoolExecutor() as pool:
        shown = pool.submit(read_screen, screen)
        with open(terminal, "wb") as errors:
            export_slowly(errors)
    text = shown.result()
    assert re.match(r"\rexporting \[=* *\] \d+%  [\d,]+ items  [\d,]+/s  \w+ left", text)
    assert text.endswith("\r\x1b[K")


def test_an_export_stored_again_gives_identical_answers(server, tmp_path):
    draw = random.Random(3)
    rows = [
        {
            "id": f'{draw.randrange(10**9)} "é,\n',
            "key": "".join(draw.choices("01?", k=10)),
            "value": f"{draw.getrandbits(5):05b}",
            "payload_base64": draw.choice(["", "AP8K", "dGV4dA=="]),
            "tags": draw.sample(["a", "b;c", " d"], draw.randrange(3)),
        }
        for _ in range(500)
    ]
    path = tmp_path / "items.jsonl"
    path.write_text(lines(map(json.dumps, rows)))
    cues = [f"{cue:010b}" for cue in range(0, 1024, 7)]
    outcomes = []
    for name in ("first", "copy"):
        server.run("create", name, "--key-bits", 10, "--value-bits", 5, "--unknown", "wildcard")
        server.run("store", name, "--file", path)
        path.write_text(server.run("export", name).stdout)
        outcomes.append((path.read_text(), server.json("recall", name, *cues, "--top", 5)))
    assert outcomes[0] == outcomes[1]
    assert [item["id"] for item in server.json("export", "copy")] == [row["id"] for row in rows]


@pytest.mark.parametrize(
    ("first", "second", "advice"),
    [("0", "43794", "--header yes"), ('{"hash":1,"size":2}', '{"hash":3}', "--key-column")],
)
def test_a_doubtful_first_row_of_a_pipe_is_refused_however_late_the_second_comes(
    server, first, second, advice
):
    server.run("create", "n", "--key-bits", 16)
    with start(server, "store", "n", "--file", "-", "--notation", "int") as store:
        print(first, file=store.stdin, flush=True)
        wait_until(lambda: unread_bytes(store.stdin) == 0)
        time.sleep(0.3)  # longer than it would be worth waiting for a row that is on its way
        _, error = store.communicate(second + "\n")
    assert (store.returncode, server.json("info", "n")[0]["items"]) == (2, 0)
    assert advice in error
