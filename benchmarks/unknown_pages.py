"""Confidence when the true encoding is not in the model: python -m benchmarks.unknown_pages CORPUS_FOLDER

Each legacy encoding is taken out of the model in turn, and its texts are detected without it. A trial counts
if the text has 200 bytes or more, and the answer misreads several of its letters.
"""

import argparse
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy import SURE, TRUSTED
from benchmarks.corpus import load_sets
from benchmarks.tables import percent, show, write_into
from unbake._detection.confidence import probabilities
from unbake._detection.priors import NO_HINTS
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import intended_encoding
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT, NOT_UTF8, load_model

SETS = ("pages", "wild", "wild-2", "code-pages", "classic")
MIN_BYTES, MIN_MISREAD_LETTERS = 200, 3
TEXTS_PER_ENCODING = 40  # so that the common encodings do not drown the rest
LEFT_OUT = 4000 * BIT  # a prior that no text can overcome


def texts_by_encoding(corpus: Path) -> dict[str, list[bytes]]:
    texts = defaultdict(list)
    for case in (case for cases in load_sets(corpus, SETS).values() for case in cases):
        name = (intended_encoding(case.encoding or "") or "").replace("gb18030", "GBK")
        if name in load_model().encodings and name != "UTF-8" and len(case.body) >= MIN_BYTES:
            texts[name].append(case.body)
    return {name: each[:: -(-len(each) // TEXTS_PER_ENCODING)] for name, each in texts.items()}


def confidences_without(encoding: str, bodies: list[bytes]) -> Iterator[float]:
    model, hints = load_model(), array("h", NO_HINTS)
    hints[model.encoding_numbers[encoding]] = LEFT_OUT
    for body in bodies:
        answers, margin, sample, _ = load_engine().rank(body, hints.tobytes(), NOT_UTF8)
        pairs = zip(decode_as(body, encoding), decode_as(body, model.encodings[answers[0][1]]), strict=False)
        if sum(true != read and true.isalpha() for true, read in pairs) >= MIN_MISREAD_LETTERS:
            yield probabilities(margin, answers, sample=sample)[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.unknown_pages", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder as benchmarks/corpus.py describes")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the table into docs/figures.md")
    arguments = parser.parse_args()
    found = {
        name: list(confidences_without(name, each))
        for name, each in texts_by_encoding(arguments.corpus).items()
    }
    trials = [chance for chances in found.values() for chance in chances]
    shares = [percent(chance >= level for chance in trials) for level in (SURE, TRUSTED)]
    heading = ["encodings", "misread texts", f"percent at {SURE}+", f"percent at {TRUSTED}+"]
    show("With the true encoding left out", heading, [[sum(map(bool, found.values())), len(trials), *shares]])
    if arguments.write:
        write_into(arguments.write)


if __name__ == "__main__":
    main()
