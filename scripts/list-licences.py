#!/usr/bin/env python3
"""Prints the licence texts of the crates that go into the binary and its web app, each text once."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

BUILDS = [("inferwatch", "host-tuple"), ("inferwatch-frontend", "wasm32-unknown-unknown"), ("inferwatch-reader", "wasm32-unknown-unknown")]
NAMES = ("LICENSE", "LICENCE", "COPYING", "NOTICE", "UNLICENSE")
ECHARTS = "Apache ECharts, as the charming crate carries it: Apache-2.0. Copyright The Apache Software Foundation."


def cargo(*words: str) -> str:
    return subprocess.run(["cargo", *words, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    linked: set[tuple[str, ...]] = set()
    for package, target in BUILDS:
        tree = cargo("tree", "--package", package, "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none")
        linked |= {tuple(line.split()[:2]) for line in tree.splitlines()}
    users: dict[str, list[str]] = defaultdict(list)
    for package in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        if package["source"] and (package["name"], f"v{package['version']}") in linked:
            folder = Path(package["manifest_path"]).parent
            files = sorted(file for file in folder.iterdir() if file.is_file() and file.name.upper().startswith(NAMES))
            texts = [file.read_text(errors="replace").strip() for file in files]
            for text in texts or ["These crates name their licence, and carry no text of it."]:
                users[text].append(f"{package['name']} {package['version']} ({package['license']})")
    print(ECHARTS)
    for text, crates in users.items():
        print("", "=" * 80, *crates, "-" * 80, text, sep="\n")


if __name__ == "__main__":
    main()
