#!/usr/bin/env python3
"""Measures importing and reading with generated points, and exits 1 if a target is missed.

    cargo build --release
    scripts/with-postgres.sh scripts/benchmark-api.py target/release/inferwatch

Needs nginx and wrk. Without INFERWATCH_TEST_POSTGRES it measures only SQLite.
"""

import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import call, database, free_port, megabytes, output_of, rows, serving

LATEST = "/api/v1/benchmarks?model=model0"


def against_nginx(port: int, folder: Path) -> tuple[float, float]:
    """Requests a second of ours and of nginx, serving the same gzipped bytes in turns."""
    theirs = free_port()
    os.sync()
    folder.chmod(0o755)
    (folder / "body").write_bytes(call(port, LATEST))
    (folder / "nginx.conf").write_text(
        f"daemon off; worker_processes auto; pid {folder}/pid; error_log /dev/null; events {{}}\n"
        f"http {{ access_log off; sendfile on; keepalive_requests 1000000; server {{ listen 127.0.0.1:{theirs};\n"
        f"root {folder}; add_header Content-Encoding gzip; location / {{ try_files /body =404; }} }} }}\n"
    )

    def rate(target: int) -> float:
        report = output_of("wrk", "-t1", "-c32", "-d2s", "-H", "Accept-Encoding: gzip", f"http://127.0.0.1:{target}{LATEST}")
        assert "Non-2xx" not in report, report
        return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])

    with serving(["nginx", "-c", str(folder / "nginx.conf")], theirs):
        turns = [(rate(port), rate(theirs)) for _ in range(5)]
    return statistics.median(turn[0] for turn in turns), statistics.median(turn[1] for turn in turns)


def measure(binary: str, store: list[str], file: Path, points: int, races_nginx: bool) -> dict[str, float]:
    port = free_port()
    with serving([binary, "serve", "--listen", f"127.0.0.1:{port}", *store], port) as pid:
        began = time.monotonic()
        importing = subprocess.Popen([binary, "import", "--publish", file, *store], stdout=subprocess.PIPE, text=True)
        _, _, usage = os.wait4(importing.pid, 0)
        figures = {"import": points / (time.monotonic() - began), "importer": usage.ru_maxrss * 1024 / 1e6}
        assert importing.stdout and f"Points: {points} added" in importing.stdout.read()

        def uncached(turn: int) -> float:
            # The cache is keyed by the address, and unknown parameters are ignored.
            began = time.monotonic()
            call(port, f"{LATEST}&turn={turn}")
            return (time.monotonic() - began) * 1e3

        figures["uncached"] = statistics.median(uncached(turn) for turn in range(9))
        if races_nginx:
            figures["warm"], figures["nginx"] = against_nginx(port, file.parent)
        figures["memory"] = megabytes(pid, "VmHWM")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--points", type=int, nargs="+", default=[100_000, 1_000_000], help="rising")
    args = parser.parse_args()
    names = ["SQLite"] + ["PostgreSQL"] * ("INFERWATCH_TEST_POSTGRES" in os.environ)
    misses: list[str] = []
    smallest: dict[str, dict[str, float]] = {}
    print("| Database | Points | Import, points/s | Importer, MB | Uncached, ms | Server, MB | Warm reads/s | nginx |")
    for points in args.points:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch) / "rows.jsonl"
            with file.open("w") as out:
                out.writelines(itertools.islice(rows(), points))
            os.sync()
            for name in names:
                with database(name, Path(scratch)) as store:
                    got = measure(args.binary, store, file, points, points == args.points[-1])
                warm = f"{got['warm']:,.0f} | {got['nginx']:,.0f}" if "warm" in got else " | "
                cells = " | ".join(f"{got[key]:,.0f}" for key in ["import", "importer", "uncached", "memory"])
                print(f"| {name} | {points:,} | {cells} | {warm} |", flush=True)
                first, growth = smallest.setdefault(name, got), points / args.points[0]
                targets = {
                    "import": got["import"] >= 20_000,
                    "uncached": got["uncached"] < 150,
                    "memory": max(got["memory"], got["importer"]) < 300,
                    "warm reads": got.get("warm", 1) >= 0.8 * got.get("nginx", 1),
                    # A tenth is left for noise in the import's rate.
                    "growth": all(got[key] <= first[key] * growth for key in ["uncached", "memory"])
                    and got["import"] >= first["import"] * 0.9,
                }
                misses += [f"{name}, {points:,} points: {target}" for target, is_met in targets.items() if not is_met]
    if misses:
        sys.exit("Missed: " + "; ".join(misses))


if __name__ == "__main__":
    main()
