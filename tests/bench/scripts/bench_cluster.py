"""Runs `engram bench` on the SQLite server and on one replica, in turn, and prints the medians.

usage: bench_cluster.py [ROUNDS [FLAG OF engram bench]...]
"""

import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import Server
from postgres import Postgres, Replica


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    flags = sys.argv[2:] or ["--items", "1000000", "--duration", "500ms"]
    figures = defaultdict(lambda: defaultdict(list))
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres() as database,
        Server(Path(folder) / "single") as single,
        Replica(Path(folder) / "replica", database.url) as replica,
    ):
        for _ in range(rounds):
            for server in (single, replica):
                for line in server.json("bench", *flags):
                    unit = "p50_us" if "p50_us" in line else "per_second"
                    figures[f"{line['work']} {unit}"][server].append(line[unit])
    print(f"{'':20}{'SQLite':>12}{'PostgreSQL':>12}{'ratio':>8}  ratio by round")
    for work, by_server in figures.items():
        a, b = (statistics.median(by_server[server]) for server in (single, replica))
        ratios = [y / x for x, y in zip(by_server[single], by_server[replica], strict=True)]
        print(f"{work:20}{a:12,.0f}{b:12,.0f}{b / a:8.2f}  {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
