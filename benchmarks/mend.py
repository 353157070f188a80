"""What `decode(mend=True)` repairs, and what it changes: `python -m benchmarks.mend CORPUS`."""

import argparse
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import unbake
from benchmarks import corpus, tables

SHOWN_CHARACTERS = 40


def text_of(case: corpus.Case) -> str:
    return corpus.rendered(case.body, case.encoding or "utf-8")


def changes(cases: list[corpus.Case]) -> Iterator[tuple[str, str, str]]:
    """The first change to each text, in its own encoding or else in UTF-8, for a reader to judge."""
    for case in cases:
        for body in (case.body, text_of(case).encode()):
            plain, mended = unbake.decode(body), unbake.decode(body, mend=True)
            if plain != mended:
                pairs = enumerate(itertools.zip_longest(plain, mended))
                start = max(0, next(place for place, (old, new) in pairs if old != new) - 10)
                shown = slice(start, start + SHOWN_CHARACTERS)
                yield case.id, repr(plain[shown]), repr(mended[shown])
                break


def as_latin1(body: bytes) -> bytes:
    return body.decode("latin-1").encode()


def report_repairs(sentences: list[corpus.Case]) -> None:
    """Each fault is made from two sentences of one language and legacy encoding."""

    def kind(case: corpus.Case) -> tuple[str, str]:
        return case.language or "", case.encoding or ""

    legacy = [case for case in sentences if case.encoding != "utf-8" and not case.body.isascii()]
    pairs = [
        pair
        for _, group in itertools.groupby(sorted(legacy, key=kind), kind)
        for pair in zip(group, group, strict=False)
    ]
    non_latin = [pair for pair in pairs if "Latin" not in unbake.character_sets(text_of(pair[0])).scripts]

    def row(
        name: str, chosen: list[tuple[corpus.Case, corpus.Case]], spoil: Callable[[corpus.Case], bytes]
    ) -> tuple[str, int, str]:
        repaired = (
            unbake.decode(text_of(first).encode() + b"\n" + spoil(second), mend=True)
            == f"{text_of(first)}\n{text_of(second)}"
            for second, first in chosen
        )
        return name, len(chosen), tables.percent(repaired)

    rows = [
        row("In a legacy encoding", pairs, lambda case: case.body),
        row("UTF-8 read as Latin-1", pairs, lambda case: as_latin1(text_of(case).encode())),
        row("Another script read as Latin-1", non_latin, lambda case: as_latin1(case.body)),
    ]
    tables.show("A sound sentence in UTF-8, then a faulty one", ("Fault", "Cases", "Right, %"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of labelled sets")
    sets = corpus.load_sets(parser.parse_args().corpus)
    texts = [case for cases in sets.values() for case in cases if case.encoding]
    changed = list(changes(texts))
    tables.show(f"Changed: {len(changed)} of {len(texts):,} texts", ("Case", "Before", "After"), changed)
    if "sentences" in sets:
        report_repairs(sets["sentences"])


if __name__ == "__main__":
    main()
