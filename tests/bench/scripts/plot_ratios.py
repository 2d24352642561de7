"""Draws the ratios against FAISS in the Search section of the performance page.

usage: plot_ratios.py PAGE IMAGE
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure  # type: ignore[import]


def main(page: str, image: str) -> None:
    section = Path(page).read_text().split("\n## Search\n")[1].split("\n#")[0]
    lines = section.splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    rows = [row for row in rows if len(row) > 4 and row[2].startswith("FAISS")]
    rows.reverse()
    figure = Figure(figsize=(8, 0.3 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    bars = axes.barh(
        places, [float(row[4].rstrip("x")) - 1 for row in rows], left=1, color="#0072b2"
    )
    axes.bar_label(bars, [row[4] for row in rows], padding=3)
    axes.set_yticks(places, [row[0].replace("`", "") for row in rows])
    axes.set_xscale("log")
    axes.set_xticks([1, 3, 10, 30, 100, 300], ["1x", "3x", "10x", "30x", "100x", "300x"])
    axes.set_xlabel("Engram's speed over the best exact FAISS index")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(image, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
