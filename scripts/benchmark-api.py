#!/usr/bin/env python3
"""Measures importing and reading with generated points, and exits 1 if a target is missed.

    cargo build --release
    scripts/with-postgres.sh scripts/benchmark-api.py target/release/inferwatch

Needs nginx and wrk. Without INFERWATCH_TEST_POSTGRES it measures only SQLite.
"""

import argparse
import datetime
import http.client
import itertools
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LATEST = "/api/v1/benchmarks?model=model0"
HARDWARE = ["h100", "h200", "b200", "b300", "gb200", "gb300", "mi300x", "mi325x", "mi355x", "tpuv7"]
STATISTICS = ["mean", "median", "p90", "p99", "p99.9", "std"]
METRICS = [f"{s}_{m}" for s in STATISTICS for m in ["ttft", "tpot", "itl", "e2el", "intvty"]]
METRICS += ["tput_per_gpu", "input_tput_per_gpu", "output_tput_per_gpu"]


def rows() -> Iterator[str]:
    """Each day, ten models on ten kinds of GPU get a run of 80 points, so a model's latest curves have 800."""
    rng = random.Random(1)
    figures = [json.dumps({key: rng.lognormvariate(0, 3) for key in METRICS}) for _ in range(1009)]
    metrics, run_ids = itertools.cycle(figures), itertools.count(20_000_000_000)
    shapes = list(itertools.product(["sglang", "vllm"], ["fp4", "fp8"], [1024, 8192], [4, 8], [4, 8, 16, 32, 64]))
    for day in itertools.count():
        date = datetime.date(2025, 1, 1) + datetime.timedelta(days=day)
        for model, hardware in itertools.product(range(10), HARDWARE):
            url = f"https://github.com/example/example/actions/runs/{next(run_ids)}/attempts/1"
            for framework, precision, isl, tp, conc in shapes:
                roles = "".join(
                    f'"{r}_tp":{tp},"{r}_ep":1,"{r}_dp_attention":false,"{r}_num_workers":0,"num_{r}_gpu":{tp},'
                    for r in ["prefill", "decode"]
                )
                yield (
                    f'{{"model":"model{model}","hardware":"{hardware}","framework":"{framework}",'
                    f'"precision":"{precision}","spec_method":"none","disagg":false,"is_multinode":false,{roles}'
                    f'"isl":{isl},"osl":1024,"conc":{conc},"image":"example/{framework}:v{day}",'
                    f'"metrics":{next(metrics)},"date":"{date}","run_url":"{url}"}}\n'
                )


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def call(port: int, path: str) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
    response = connection.getresponse()
    assert response.status == 200, response.read()
    return response.read()


@contextmanager
def serving(command: list[str], port: int) -> Iterator[int]:
    """Runs a server until the block ends, and gives its process id."""
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        for _ in range(300):
            try:
                call(port, "/healthz")
                break
            except ConnectionError:
                time.sleep(0.1)
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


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


@contextmanager
def database(name: str, folder: Path) -> Iterator[list[str]]:
    """The flags of an empty store."""
    if name == "SQLite":
        with tempfile.TemporaryDirectory(dir=folder) as data:
            yield ["--data-dir", data]
        return
    server = os.environ["INFERWATCH_TEST_POSTGRES"]
    output_of("psql", f"{server}/postgres", "-c", "CREATE DATABASE inferwatch_benchmark")
    try:
        yield ["--database", f"{server}/inferwatch_benchmark"]
    finally:
        output_of("psql", f"{server}/postgres", "-c", "DROP DATABASE inferwatch_benchmark WITH (FORCE)")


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
        figures["memory"] = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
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
