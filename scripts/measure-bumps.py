#!/usr/bin/env python3
"""How many of InferenceX's real image changes `inferwatch tags` would have proposed.

Usage: measure-bumps.py INFERWATCH BUMPS_TSV [--list]

Which changes count is decided here, by rules that share nothing with the grammar being measured.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import cache
from typing import NamedTuple

PLATFORM = re.compile(r"cu(?:da)?\d+|rocm[\d.]*\d|mi\d+x?|amd64|x86_64|arm64|aarch64|ubuntu[\d.]*\d|runtime", re.I)
VERSION = re.compile(r"v?(\d+)\.(\d+)\.(\d+)")


class Image(NamedTuple):
    repository: str
    tag: str
    digest: str

    @classmethod
    def parse(cls, text: str) -> "Image":
        named, _, digest = text.replace("#", "/").removeprefix("docker.io/").partition("@")
        repository, _, tag = named.partition(":")
        return cls(repository, tag or "latest", digest)

    def platform(self) -> set[str]:
        return {"cu130" if word == "cu13" else word for word in PLATFORM.findall(self.tag.lower())}

    def version(self) -> list[int]:
        found = VERSION.match(self.tag)
        return [int(number) for number in found.groups()] if found else []


def why_left_out(old: Image, new: Image, earlier: set[Image]) -> str | None:
    """`earlier` holds the images that the family left before it came to `old`."""
    if old.repository != new.repository:
        return "another repository"
    if old.tag == new.tag and not (old.digest and new.digest):
        return "only pins, unpins or respells the image"
    if new in earlier or [] < new.version() < old.version():
        return "goes back"
    return "another variant or architecture" if old.platform() != new.platform() else None


@cache
def how_proposed(binary: str, old: Image, new: Image) -> str:
    """The registry holds both tags. Docker Hub also says that the new one was pushed later."""
    is_hub = "." not in old.repository.split("/")[0]
    pushes = [(old, "2026-01-01T00:00:00Z"), (new, "2026-01-02T00:00:00Z")]
    lines = {image.tag: f"{image.tag} {time if is_hub else ''} {image.digest}\n" for image, time in pushes}
    current = f"{old.repository}:{old.tag}" + (f"@{old.digest}" if old.digest else "")
    channel = ["--channel", "nightly" if "nightly" in new.tag else "release"]
    variant = ["--variant", "-".join(sorted(new.platform())) or "default"]
    pattern = ["--match", re.sub(r"\d+", r"\\d+", re.escape(new.tag))]
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.writelines(lines.values())
        listing.flush()
        for name, watch in [
            ("with no `watch`", []),
            ("with `channel`", channel),
            ("with `channel` and `variant`", channel + variant),
            ("with `match`", pattern),
        ]:
            command = [binary, "tags", current, "--from", listing.name, "--format", "json", *watch]
            if json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["next"] == new.tag:
                return f"proposed {name}"
    return "not proposed"


def main(binary: str, path: str, *flags: str) -> None:
    upgrades: dict[str, list[str]] = defaultdict(list)
    others: dict[str, list[str]] = defaultdict(list)
    history: dict[str, list[Image]] = defaultdict(list)
    with open(path, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            old, new, left = Image.parse(row["old_image"]), Image.parse(row["new_image"]), history[row["family"]]
            left.append(old)
            reason = why_left_out(old, new, set(left[: left.index(old)]))
            group = others[reason] if reason else upgrades[how_proposed(binary, old, new)]
            group.append(f"{row['old_image']} -> {new.tag}")
    for title, groups in [("same-variant upgrades", upgrades), ("other changes", others)]:
        total = sum(map(len, groups.values()))
        print(f"{total} {title}")
        for name, changes in sorted(groups.items(), key=lambda group: -len(group[1])):
            print(f"  {len(changes):4} {len(changes) / total:6.1%}  {name}")
            for change in sorted(set(changes)) if "--list" in flags else []:
                print(f"{'':15}{changes.count(change)} × {change}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
