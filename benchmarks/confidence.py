"""Fits the map from bits to confidence: python -m benchmarks.confidence /usr/share/locale

The text is the translations of GLib and GTK (Debian's libglib2.0-data and libgtk-3-common), which neither the
model nor the corpus holds. They include languages that we do not model, and Tamil and Hindi in encodings
that we lack. Those need `iconv` and `uconv`.
"""

import argparse
import functools
import math
import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polib

import unbake
from benchmarks.accuracy import CONFIDENCE_BANDS, TRUSTED
from benchmarks.tables import percent, show
from unbake._detection.confidence import CURVE, Curve, probabilities
from unbake._encodings.decoders import decode_as
from unbake._methods.model import BIT, load_model

DOMAINS = ("glib20", "gtk30", "gtk30-properties")
TEXTS_PER_LOCALE = 60  # of each kind
# Commands that write the encodings that we lack, by locale.
FOREIGN = {
    "ta": ("iconv", "-c", "-f", "utf-8", "-t", "TSCII"),
    "hi": ("uconv", "-c", "-t", "ISCII,version=0"),
}
SENTENCE_BYTES = 20
STEPS = {"trusted_margin": BIT, "slope": 0.05, "noise_bonus": BIT, "lowest_margin": BIT // 2}


class Trial(NamedTuple):
    found: unbake.Detection
    is_right: bool
    foreign_bytes: int = 0  # the non-ASCII bytes of a body in an encoding that we lack


def messages(folder: Path) -> list[tuple[str, str]]:
    """English and its translation, less the format strings and the marks for keyboard shortcuts."""
    paths = (folder / "LC_MESSAGES" / f"{domain}.mo" for domain in DOMAINS)
    entries = (entry for path in paths if path.exists() for entry in polib.mofile(str(path)))
    pairs = ([re.sub(r"%[\d$.lh]*\w|_", "", text) for text in (each.msgid, each.msgstr)] for each in entries)
    return [(english, text) for english, text in pairs if not text.isascii()]


def texts(pairs: list[tuple[str, str]], choose: random.Random) -> Iterator[str]:
    for english, text in choose.sample(pairs, min(len(pairs), TEXTS_PER_LOCALE)):
        yield text
        yield " ".join(text.split()[:3])
        yield f"<p>{'</p><p>'.join(other for _, other in choose.choices(pairs, k=4))}</p>"
        if choose.random() < 0.25:
            word = choose.choice([word for word in text.split() if not word.isascii()] or [text])
            yield f"<p>{english} {word} {'. '.join(other for other, _ in choose.choices(pairs, k=4))}</p>"


def encoded(text: str, choose: random.Random) -> tuple[bytes, str] | None:
    """Common encodings are drawn more often, though less so than the model expects."""
    name = choose.choices(*_weights(unbake.detect(text.encode()).language))[0]
    try:
        return text.encode(name), name
    except UnicodeError:
        return None


@functools.cache
def _weights(language: str | None) -> tuple[list[str], list[float]]:
    """A language that we do not model takes the encodings of the whole web."""
    model = load_model()
    weights = {}
    for number, name in enumerate(model.encodings):
        costs = [
            cost
            for each, cost in model.priors_of(number).items()
            if language in (None, model.languages[each])
        ]
        if costs and name not in ("UTF-8", "ISO-8859-8"):
            weights[name] = 2 ** (-0.75 * min(costs) / BIT)
    return list(weights) or ["windows-1252"], list(weights.values()) or [1]


def non_ascii(body: bytes) -> int:
    return sum(byte >= 0x80 for byte in body)


def trials(locales: Path) -> Iterator[Trial]:
    choose = random.Random(0)
    for folder in sorted(locales.iterdir()):
        samples = list(texts(messages(folder), choose))
        if folder.name in FOREIGN:
            lines = "\n".join(text.replace("\n", " ") for text in samples).encode()
            written = subprocess.run(FOREIGN[folder.name], input=lines, stdout=subprocess.PIPE).stdout
            bodies = (body for body in written.splitlines() if not body.isascii())
            yield from (Trial(unbake.detect(body), False, non_ascii(body)) for body in bodies)
            continue
        for body, name in filter(None, (encoded(text, choose) for text in samples if not text.isascii())):
            found = unbake.detect(body)
            is_right = bool(found.encoding and decode_as(body, found.encoding) == decode_as(body, name))
            yield Trial(found, is_right)


def confidence(found: unbake.Detection, curve: Curve) -> float:
    return probabilities(found._margin, found._answers, curve, found._sample)[0]


def loss(cases: list[Trial], curve: Curve) -> float:
    """Mean bits of surprise at whether each answer was right."""
    chances = ((confidence(case.found, curve), case.is_right) for case in cases)
    return -sum(math.log2(max(p if is_right else 1 - p, 1e-7)) for p, is_right in chances) / len(cases)


def fit(cases: list[Trial]) -> Curve:
    """Steps one number at a time for as long as that helps."""
    best, lowest = CURVE, loss(cases, CURVE)
    while True:
        moves = (
            (name, getattr(best, name) + sign * step) for name, step in STEPS.items() for sign in (-1, 1)
        )
        curves = [best._replace(**{name: round(value, 2)}) for name, value in moves]
        new, curve = min(
            (loss(cases, each), each) for each in curves if each.trusted_margin >= 0 < each.slope
        )
        if new > lowest - 1e-5:
            return best
        best, lowest = curve, new


def show_bands(title: str, cases: list[Trial], curve: Curve) -> None:
    claims = [(confidence(case.found, curve), case) for case in cases]
    rows = []
    for (start, name), end in zip(CONFIDENCE_BANDS.items(), [*list(CONFIDENCE_BANDS)[1:], 2], strict=True):
        band = [(chance, case.is_right) for chance, case in claims if start <= chance < end]
        mean = 100 * sum(chance for chance, _ in band) / max(1, len(band))
        rows.append([name, len(band), f"{mean:.2f}", percent(is_right for _, is_right in band)])
    show(f"{title}: {curve}, loss {loss(cases, curve):.4f}", ["band", "cases", "mean claim", "right"], rows)
    for least in (1, SENTENCE_BYTES):
        foreign = [chance >= TRUSTED for chance, case in claims if case.foreign_bytes >= least]
        print(f"TSCII and ISCII, {least}+ non-ASCII bytes: {sum(foreign)} of {len(foreign)} at {TRUSTED}+")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.confidence", description=__doc__)
    parser.add_argument(
        "locales", type=Path, help="a folder of gettext catalogues, such as /usr/share/locale"
    )
    cases = list(trials(parser.parse_args().locales))
    if not cases:
        raise SystemExit(f"no catalogue there is named {', '.join(DOMAINS)}")
    show_bands("As shipped", cases, CURVE)
    show_bands("Fitted", cases, fit([case for case in cases if case.found._answers]))


if __name__ == "__main__":
    main()
