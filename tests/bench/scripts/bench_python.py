"""Times NumPy batches from Python beside the C++ client, which `engram --file` runs."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import ENV, Server
from packaged import engram

ITEMS = 1_000_000
ROUNDS = 3
# Key bits, wrong bits in a cue, and cues.
WORK = [(256, 20, 100_000), (256, 0, 500_000), (64, 3, 500_000)]


def race(name, count, python, cpp):
    """Interleaves the two sides. Each takes the number of the round."""
    seconds = {python: [], cpp: []}
    for turn in range(ROUNDS):
        for side, times in seconds.items():
            start = time.perf_counter()
            side(turn)
            times.append(time.perf_counter() - start)
    ours, theirs = (count / statistics.median(times) for times in seconds.values())
    print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.0%} |", flush=True)


def command(server, *arguments):
    subprocess.run(server.command(*arguments), env=ENV, check=True, stdout=subprocess.DEVNULL)


def race_stores(server, client, file, keys):
    np.save(file, keys)
    width = 8 * keys.shape[1]
    names = [f"{side}{turn}" for side in ("python", "cpp") for turn in range(ROUNDS)]
    memories = [client.create_memory(name, key_bits=width) for name in names]
    race(
        f"store, {width} bits",
        len(keys),
        lambda turn: memories[turn].store_many(keys),
        lambda turn: command(server, "store", f"cpp{turn}", "--file", file),
    )
    for name in names:
        client.drop_memory(name)


def race_recalls(server, memory, file, cues, wrong):
    np.save(file, cues)

    def python(_):
        results = memory.recall_many(cues)
        assert all(results.best_ids) and results.best_distances.max() == wrong

    race(
        f"recall, {memory.spec.key_bits} bits, {wrong} wrong",
        len(cues),
        python,
        lambda _: command(server, "--json", "recall", memory.spec.name, "--file", file),
    )


def main(folder):
    rng = np.random.default_rng(0)
    keys = {width: rng.integers(0, 256, (ITEMS, width // 8), np.uint8) for width, _, _ in WORK}
    file = folder / "patterns.npy"
    print("| work | Python, per second | C++, per second | ratio |\n| --- | --- | --- | --- |")
    with Server(folder / "data") as server, engram.Client(server.address) as client:
        race_stores(server, client, file, keys[256])
        for width, packed in keys.items():
            client.create_memory(f"m{width}", key_bits=width).store_many(packed)
        for width, wrong, count in WORK:
            noise = rng.permuted(np.tile(np.arange(width) < wrong, (1024, 1)), axis=1)
            cues = rng.choice(keys[width], count) ^ rng.choice(np.packbits(noise, axis=1), count)
            race_recalls(server, client.memory(f"m{width}"), file, cues, wrong)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
