"""Pages that trafilatura decodes right, alone and after unbake: `python -m benchmarks.extraction CORPUS`."""

import argparse
import contextlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from unittest import mock

from trafilatura import utils

import unbake
from benchmarks import corpus, tables


def by_trafilatura(body: bytes) -> str:
    """The encoding that `trafilatura.utils.decode_file` uses: the first guess that decodes, else UTF-8."""
    for guess in utils.detect_encoding(body):
        with contextlib.suppress(LookupError, UnicodeDecodeError):
            body.decode(guess)
            return guess
    return "utf-8"


def by_plain_trafilatura(body: bytes) -> str:
    with mock.patch.object(utils, "cchardet_detect", None):
        return by_trafilatura(body)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.extraction", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder as benchmarks/corpus.py describes")
    sets = corpus.load_sets(parser.parse_args().corpus, ("pages", "wild"))
    choosers: dict[str, Callable[[bytes], str | None]] = {"trafilatura": by_plain_trafilatura}
    if vars(utils)["cchardet_detect"]:
        choosers["trafilatura with faust-cchardet"] = by_trafilatura
    choosers["unbake"] = lambda body: unbake.detect(body).encoding
    rows = (
        [name, *(sum(corpus.is_right(case, choose(case.body)) for case in cases) for cases in sets.values())]
        for name, choose in choosers.items()
    )
    heading = ["", *(f"{name} ({len(cases):,})" for name, cases in sets.items())]
    tables.show(f"Decoded right, with trafilatura {version('trafilatura')}", heading, rows)


if __name__ == "__main__":
    main()
