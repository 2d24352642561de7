"""Times one cue a call from Python, through the server, beside FPSim2 in its caller's process.

usage: bench_fpsim2.py PYTHON

PYTHON is an interpreter that has FPSim2, and runs this file too, as the peer. ENGRAM_BENCH_MORGAN
names an FPS file of 2,048 bits, which make_fingerprints.py can make.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

BITS = 2048
CUES = 100
ROUNDS = 5
THREADS = len(os.sched_getaffinity(0))
# The options of a recall, and the goal.
WORK = [({"threshold": 0.7}, 40), ({"threshold": 0.4}, 20), ({"top": 10}, 20)]


def keys_and_cues():
    with open(os.environ["ENGRAM_BENCH_MORGAN"]) as file:
        rows = [bytes.fromhex(line.split()[0]) for line in file if not line.startswith("#")]
    keys = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), BITS // 8)
    return keys, keys[np.linspace(0, len(keys) - 1, CUES, dtype=int)]


def timed(ask, cues):
    """Returns the seconds per cue, and the answers."""
    start = time.perf_counter()
    answers = [ask(cue) for cue in cues]
    return (time.perf_counter() - start) / len(cues), answers


def open_fpsim2(folder, keys):
    """FPSim2 reads only molecules, so it opens a file of one and is then given the same keys."""
    from FPSim2 import FPSim2Engine
    from FPSim2.io import create_db_file

    file = str(folder / "one.h5")
    create_db_file([["CC", 1]], file, "smiles", "Morgan", {"radius": 2, "fpSize": BITS})
    engine = FPSim2Engine(file)
    words = keys.view(">u8").astype(np.uint64)
    weights = np.bitwise_count(words).sum(axis=1, dtype=np.uint64)
    order = np.argsort(weights, kind="stable").astype(np.uint64)
    engine.storage.fps = np.column_stack([order, words[order], weights[order]])
    bins = zip(*np.unique(weights[order], return_index=True, return_counts=True), strict=True)
    engine.storage.popcnt_bins = [(int(w), (int(at), int(at + n))) for w, at, n in bins]
    return engine


def serve_as_peer(folder):
    """Answers each line of options with a line of the time and the scores."""
    from rdkit.DataStructs import CreateFromBitString

    keys, packed = keys_and_cues()
    engine = open_fpsim2(folder, keys)
    cues = [CreateFromBitString("".join(map(str, np.unpackbits(cue)))) for cue in packed]

    def run(workers, threshold=0.0, top=None):
        if top:
            return timed(lambda cue: engine.top_k(cue, top, threshold, n_workers=workers), cues)
        return timed(lambda cue: engine.similarity(cue, threshold, n_workers=workers), cues)

    for line in sys.stdin:
        runs = [run(workers, **json.loads(line)) for workers in {1, THREADS}]
        seconds, answers = min(runs, key=lambda result: result[0])
        print(json.dumps([seconds, [found["coeff"].tolist() for found in answers]]), flush=True)


def race(memory, cues, peer, options, goal):
    ours, theirs = [], []
    for _ in range(ROUNDS):
        print(json.dumps(options), file=peer.stdin, flush=True)
        seconds, scores = json.loads(peer.stdout.readline())
        theirs.append(seconds)
        seconds, results = timed(lambda cue: memory.recall(cue, **options), cues * 5)
        ours.append(seconds)
    for result, expected in zip(results[:CUES], scores, strict=True):
        np.testing.assert_allclose([match.score for match in result.matches], expected, rtol=1e-6)
    a, b = statistics.median(ours) * 1e6, statistics.median(theirs) * 1e6
    missed = ", missed" if b / a < goal else ""
    ((name, value),) = options.items()
    print(f"| {name} {value} | {a:,.0f} | {b:,.0f} | {b / a:.0f}x | {goal}x{missed} |", flush=True)


def main(folder, python):
    from harness import Server
    from packaged import engram

    keys, cues = keys_and_cues()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([python, __file__, "--peer"], **pipes) as peer,
        Server(folder / "data") as server,
        engram.Client(server.address) as client,
    ):
        memory = client.create_memory("molecules", key_bits=BITS, measure="jaccard")
        memory.store_many(keys, ids=[str(i) for i in range(len(keys))])
        print(f"{len(keys):,} molecules; {THREADS} threads; microseconds per cue\n")
        print("| work | Engram | FPSim2 | ratio | goal |\n| --- | ---: | ---: | ---: | --- |")
        cues = [cue.tobytes() for cue in cues]
        for options, goal in WORK:
            race(memory, cues, peer, options, goal)
        empty = client.create_memory("empty", key_bits=BITS, measure="jaccard")
        least = statistics.median(timed(empty.recall, cues * 5)[0] for _ in range(ROUNDS))
        print(f"\nA call to an empty memory takes {least * 1e6:,.0f}.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or "ENGRAM_BENCH_MORGAN" not in os.environ:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        if sys.argv[1] == "--peer":
            serve_as_peer(Path(temporary))
        else:
            main(Path(temporary), sys.argv[1])
