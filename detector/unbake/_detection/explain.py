"""The trace of a detection: what became of each candidate, as data and as a table."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any, Unpack

from unbake._detection.precedence import Keywords, as_bytes, detect
from unbake._detection.priors import NO_HINTS
from unbake._detection.result import Detection
from unbake._encodings.decoders import Bytes, decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods import coding_scheme, composite, distribution, sequences
from unbake._methods.model import BIT, ILLEGAL, Model, load_model
from unbake._methods.sample import Sample, Word
from unbake._methods.tuning import TUNING

PREVIEW_BYTES = 400  # from the first word of evidence
WHOLE_PREVIEW_BYTES = 1 << 16  # from the start, where words cannot be found in the bytes
PREVIEW_CHARACTERS = 40

_CUT_TAG = re.compile(r"<[A-Za-z/][^<>]*\Z")


@dataclass(frozen=True)
class Row:
    """One candidate. The bits are each method's charge for the sample under `language`: fewer is better."""

    encoding: str | None
    probability: float
    ruled_out: str | None
    preview: str
    same_text: tuple[str, ...] = ()
    language: str | None = None
    illegal_at: int | None = None
    coding_scheme_bits: float | None = None
    distribution_bits: float | None = None
    sequence_bits: float | None = None
    top_512_ratio: float | None = None


@dataclass(frozen=True)
class Explanation:
    """A detection with a row for each candidate, the winner first. `str()` gives a table."""

    detection: Detection
    rows: tuple[Row, ...]

    def as_dict(self) -> dict[str, Any]:
        names = ("encoding", "confidence", "method", "language", "declared")
        rows = [asdict(row) | {"same_text": list(row.same_text)} for row in self.rows]
        return {name: getattr(self.detection, name) for name in names} | {"rows": rows}

    def __str__(self) -> str:
        found = self.detection
        summary = f"{found.encoding or 'binary'}, confidence {found.confidence:.4f}, by {found.method}"
        summary += f", language {found.language or 'unknown'}, declared {found.declared or 'nothing'}"
        heading = ("encoding", "lang", "scheme", "distrib", "sequence", "top-512", "outcome", "preview")
        table = [heading, *map(_cells, self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
        return "\n".join([summary, "", *lines])


def _cells(row: Row) -> tuple[str, ...]:
    figures = (row.coding_scheme_bits, row.distribution_bits, row.sequence_bits, row.top_512_ratio)
    return (
        (row.encoding or "binary") + (f" (+{len(row.same_text)})" if row.same_text else ""),
        row.language or "-",
        *("-" if figure is None else f"{figure:.1f}" for figure in figures),
        row.ruled_out or f"{row.probability:.4g}",
        row.preview,
    )


def _without_tags(markup: str) -> str:
    from bs4 import BeautifulSoup, ParserRejectedMarkup  # slow to import, and only people read this

    try:
        # The opening tag keeps Beautiful Soup from warning that a scrap looks like a URL or like XML.
        return BeautifulSoup("<p>" + _CUT_TAG.sub("", markup), "html.parser").get_text(" ")
    except ParserRejectedMarkup:
        return markup.partition("<")[0]


def _preview(body: bytes, start: int, encoding: str | None) -> str:
    if encoding is None:
        return ""
    is_whole = encoding == "US-ASCII" or not ENCODINGS[encoding].keeps_ascii
    piece = body[:WHOLE_PREVIEW_BYTES] if is_whole else body[start : start + PREVIEW_BYTES]
    text = _without_tags(decode_as(piece, encoding))
    # Nothing from the body may steer a terminal.
    shown = " ".join(text.split())[:PREVIEW_CHARACTERS]
    return "".join(char if char.isprintable() else "\ufffd" for char in shown)


def _likeliest_language(model: Model, encoding: int, words: list[Word]) -> int:
    if ENCODINGS[model.encodings[encoding]].family == "multi-byte":
        priors = model.priors_of(encoding)
        return min(priors, key=priors.__getitem__)  # nonsense would fit English best, which has no top 512
    no_hints = memoryview(NO_HINTS).cast("h")
    group = composite.Group(model, TUNING, no_hints, no_hints, [encoding])
    for word, noise in composite.read_pairs(model, TUNING, words[:3]).noise.items():
        group.read(word, noise, composite.NEVER)
    return group.answer(0).language


def _scored(row: Row, model: Model, encoding: int, words: list[Word], language: int | None = None) -> Row:
    """Each method's own part. The ranking adds priors, and allows for common, foreign and repeated words."""
    if language is None:
        language = _likeliest_language(model, encoding, words)
    scheme = spread = sequence = 0
    text = []
    for word in words:
        chars = composite.word_characters(model, encoding, word)
        text += chars
        symbols, cost = distribution.symbols_and_cost(model, language, chars)
        _, illegal = distribution.symbols_and_cost(model, language, [ILLEGAL] * chars.count(ILLEGAL))
        runs = (list(run) for are_letters, run in groupby(symbols, bool) if are_letters)
        scheme += illegal
        spread += cost - illegal
        sequence += sum(sequences.shape_costs(model, chars, beside_number=word.beside_number))
        sequence += sum(sequences.triple_cost(model, language, run) for run in runs)
    offsets = ((word.start, coding_scheme.first_illegal(model, encoding, word.data)) for word in words)
    illegal_at = min((start + offset for start, offset in offsets if offset is not None), default=None)
    is_illegal = row.ruled_out and illegal_at is not None
    return replace(
        row,
        ruled_out=f"coding scheme: illegal at byte {illegal_at}" if is_illegal else row.ruled_out,
        language=model.languages[language],
        illegal_at=illegal_at,
        coding_scheme_bits=scheme / BIT,
        distribution_bits=spread / BIT,
        sequence_bits=sequence / BIT,
        top_512_ratio=distribution.top_512_ratio(model, language, text),
    )


def _rows(body: bytes, detection: Detection) -> Iterable[Row]:
    model = load_model()
    sample = Sample(body, TUNING)
    sample.fill()
    words = sample.by_weight()
    start = words[0].start if words else 0
    unranked = dict(model.encoding_numbers)
    chances = [chance for _, chance in detection.candidates]

    for place, (behind, number, language, members) in enumerate(detection._answers):
        name = model.encodings[number] if place else detection.encoding
        group = [each for each, bit in model.encoding_numbers.items() if members >> bit & 1]
        unranked = {each: bit for each, bit in unranked.items() if each not in group}
        reason = f"final: {behind / BIT:.0f} bits behind" if place and not chances[place] else None
        same_text = tuple(each for each in group if each != name)
        row = Row(name, chances[place], reason, _preview(body, start, name), same_text)
        yield _scored(row, model, number, words, language)
    if not detection._answers:
        own = unranked.pop(detection.encoding or "", None)
        row = Row(detection.encoding, chances[0], None, _preview(body, start, detection.encoding))
        yield _scored(row, model, own, words) if words and own is not None else row

    if not words or detection.encoding is None:
        return
    pairs = composite.read_pairs(model, TUNING, words).costs
    lowest = min(pairs)
    for name, number in sorted(unranked.items(), key=lambda item: pairs[item[1]]):
        if detection._answers:
            reason = f"byte pairs: {(pairs[number] - lowest) / BIT:.0f} bits behind"
        else:
            reason = f"{detection.method} had decided"
        yield _scored(Row(name, 0.0, reason, _preview(body, start, name)), model, number, words)


def explain(body: Bytes, **hints: Unpack[Keywords]) -> Explanation:
    """What `detect` answers, and why. It takes some milliseconds, and teaches `memory` nothing."""
    body = as_bytes(body)
    if memory := hints.get("memory"):
        hints["memory"] = memory._copy_for(hints.get("url"))
    detection = detect(body, **hints)
    return Explanation(detection, tuple(_rows(body, detection)))
