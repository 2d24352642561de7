"""Measures recall against load for the four models through the real programs, and draws it.

usage: plot_capacity.py BIN_DIRECTORY IMAGE
"""

import json
import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure  # type: ignore[import]

BITS = 1024
ONES = 10  # of a sparse pattern
CUES = 1000
COLOURS = {"exact": "#555555", "hebb": "#d55e00", "delta": "#0072b2", "willshaw": "#009e73"}

# A pattern is a number, and damage turns a key into a cue.
Damage = Callable[[int], int]


def scattered(count: int, among: int = 2**BITS - 1) -> int:
    """A random choice of the 1s of `among`."""
    if among.bit_count() == BITS:
        return sum(1 << i for i in random.sample(range(BITS), count))
    return sum(random.sample([1 << i for i in range(BITS) if among >> i & 1], count))


def flipped(key: int) -> int:
    return key ^ scattered(BITS // 10)


def thinned(kept: int, wrong: int) -> Damage:
    return lambda key: scattered(kept, key) | scattered(wrong, ~key % 2**BITS)


class Engram:
    def __init__(self, programs: Path, address: str) -> None:
        self.command = [str(programs / "engram"), "--server", address, "--json"]

    def run(self, *arguments: str, patterns: Sequence[int] = ()) -> list[str]:
        lines = "".join(f"{pattern:0{BITS}b}\n" for pattern in patterns)
        done = subprocess.run(
            [*self.command, *arguments], input=lines, capture_output=True, text=True
        )
        if done.returncode > 1:  # 1 says only that no cue found an item
            sys.exit(done.stderr)
        return done.stdout.splitlines()

    def errors(
        self, model: str, call: str, keys: list[int], loads: list[float], damage: Damage
    ) -> list[list[int]]:
        """For each load, how many bits of each answer are wrong."""
        self.run("create", "m", "--key-bits", str(BITS), "--model", model)
        errors = []
        stored = 0
        for load in loads:
            count = round(load * BITS)
            self.run("store", "m", "--file", "-", patterns=keys[stored:count])
            stored = count
            wanted = [keys[i * count // CUES] for i in range(CUES)]
            lines = self.run(call, "m", "--file", "-", patterns=[damage(key) for key in wanted])
            answers = [
                json.loads(line)["key" if call == "complete" else "output"] for line in lines
            ]
            errors.append(
                [
                    BITS if "?" in answer else (int(answer, 2) ^ key).bit_count()
                    for answer, key in zip(answers, wanted, strict=True)
                ]
            )
        self.run("drop", "m", "--yes")
        return errors


def draw(
    axes: Any, model: str, label: str, loads: list[float], errors: list[list[int]], **style: Any
) -> None:
    slack = style.pop("slack", 0)
    shares = [100 * sum(wrong <= slack for wrong in row) / CUES for row in errors]
    style = {"marker": "o", "markersize": 3.5, "linewidth": 1.2} | style
    axes.plot(loads, shares, color=COLOURS[model], label=model + label, **style)
    print(model + label, *(f"{x:.3g}:{y:.1f}%" for x, y in zip(loads, shares, strict=True)))


def draw_theory(axes: Any, label: str, end: float, share: Callable[[float], float]) -> None:
    loads = [end * i / 400 for i in range(1, 401)]
    axes.plot(loads, [100 * share(x) for x in loads], "k:", linewidth=1.2, label=label, zorder=3)


def draw_dense(axes: Any, engram: Engram) -> None:
    keys = [random.getrandbits(BITS) for _ in range(2 * BITS)]
    wide = [0.02, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.52, 0.54, 0.56, 0.58, 0.6, 0.65, 0.8, 1, 1.1]
    for model in "exact", "delta":
        draw(axes, model, "", wide, engram.errors(model, "complete", keys, wide, flipped))
    loads = [i / 100 for i in range(2, 23)]
    errors = engram.errors("hebb", "complete", keys, loads, flipped)
    draw(axes, "hebb", "", loads, errors)
    draw(axes, "hebb", ", within 5%", loads, errors, slack=BITS // 20, markerfacecolor="white")
    # Crosstalk is normal, with a variance equal to the load, and must turn none of the bits.
    draw_theory(
        axes, "hebb in theory", 0.22, lambda x: (1 - math.erfc((2 * x) ** -0.5) / 2) ** BITS
    )
    for model, capacity in ("hebb", 0.138), ("delta", 1):
        axes.axvline(capacity, color=COLOURS[model], linewidth=0.8, linestyle="--")
        axes.text(capacity, 106, f"capacity {capacity}", color=COLOURS[model], ha="center", size=8)
    axes.set_title("Dense patterns: Complete with 10% of the bits flipped", size=10, pad=16)


def draw_sparse(axes: Any, engram: Engram) -> None:
    keys = [scattered(ONES) for _ in range(12 * BITS)]
    loads = [float(i) for i in range(1, 13)]
    for model, label, call, damage, marker in (
        ("exact", ", Complete from 7 + 3 wrong", "complete", thinned(7, 3), "o"),
        ("willshaw", ", Complete from 7 + 3 wrong", "complete", thinned(7, 3), "o"),
        ("willshaw", ", Complete from 5", "complete", thinned(5, 0), "^"),
        ("willshaw", ", Recall from 5", "recall", thinned(5, 0), "x"),
    ):
        errors = engram.errors(model, call, keys, loads, damage)
        draw(axes, model, label, loads, errors, marker=marker, markersize=4.5)

    def no_false_bit(load: float) -> float:
        fill = 1 - math.pow(1 - ONES * (ONES - 1) / (BITS * (BITS - 1)), load * BITS)
        return math.pow(1 - fill**5, BITS - ONES)

    draw_theory(axes, "Recall from 5 in theory", 12, no_false_bit)
    axes.set_title(f"Sparse patterns of {ONES} ones", size=10, pad=16)


def main(programs: Path, image: Path) -> None:
    random.seed(1)
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    dense, sparse = figure.subplots(1, 2, sharey=True)
    with tempfile.TemporaryDirectory() as data:
        flags = ["--listen", "127.0.0.1:0", "--data", data, "--log-level", "warn"]
        with subprocess.Popen([programs / "engramd", *flags], stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                engram = Engram(programs, server.stdout.readline().split()[-1].decode())
                draw_dense(dense, engram)
                draw_sparse(sparse, engram)
            finally:
                server.terminate()
    dense.set_ylabel("items given back exactly (%)")
    for axes in dense, sparse:
        axes.set(xlabel=f"items per bit, at {BITS:,} bits", xlim=(0, None), ylim=(-3, 104))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.16), ncol=2, fontsize=8, frameon=False
        )
    figure.savefig(image, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
