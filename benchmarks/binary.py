"""Binary data or text, on real files: python -m benchmarks.binary FOLDER...

`file`, from libmagic, says which is which. It calls some text with controls binary, so read the list.
"""

import argparse
import random
import subprocess
from collections import defaultdict
from itertools import islice
from pathlib import Path

import unbake
from benchmarks.accuracy import TRUSTED
from benchmarks.tables import show

PER_SUFFIX = 60  # files, so that the commonest formats do not drown the rest
LARGEST = 1 << 23  # bytes
BATCH = 500  # names on one command line


def sample(folders: list[Path]) -> list[Path]:
    by_suffix = defaultdict(list)
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        if path.is_file() and not path.is_symlink() and 2 <= path.stat().st_size <= LARGEST:
            by_suffix[path.suffix or path.parent.name].append(path)
    choose = random.Random(0)
    return [
        path for paths in by_suffix.values() for path in choose.sample(paths, min(len(paths), PER_SUFFIX))
    ]


def are_binary(paths: list[Path]) -> list[bool]:
    answers: list[bytes] = []
    remaining = iter(paths)
    while batch := list(islice(remaining, BATCH)):
        answers += subprocess.check_output(["file", "--brief", "--mime-encoding", "--", *batch]).splitlines()
    return [answer.endswith(b"binary") for answer in answers]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.binary", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    paths = sample(parser.parse_args().folders)
    counts = {"binary": [0, 0, 0], "text": [0, 0, 0]}
    disputed = []
    for path, is_binary in zip(paths, are_binary(paths), strict=True):
        found = unbake.detect(path.read_bytes())
        kind = "binary" if is_binary else "text"
        outcome = 0 if (found.encoding is None) == is_binary else 1 + (found.confidence >= TRUSTED)
        counts[kind][outcome] += 1
        if outcome == 2:
            disputed.append([ascii(str(path)), kind, found.encoding or "binary", f"{found.confidence:.3f}"])
    show(f"Disputed at {TRUSTED} or more", ["file", "libmagic", "unbake", "confidence"], disputed)
    heading = ["libmagic says", "we agree", f"we differ, under {TRUSTED}", f"we differ, at {TRUSTED} or more"]
    show("Files", heading, ([kind, *row] for kind, row in counts.items()))


if __name__ == "__main__":
    main()
