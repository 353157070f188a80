"""Assembles the model file. `unbake._model` describes its sections."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from training import byte_pairs, letters, lexicon, machines, shapes, sources
from training.arrays import code_points, quantised
from training.characters import FOLDED, SHAPES
from training.languages import LanguageRow
from unbake._encodings.table import ENCODINGS
from unbake._methods.model import BIT, BYTE_CLASS_COUNT, MAGIC, MAX_ENCODINGS, MAX_LANGUAGES, SOFT_MIN_SIZE

ENGLISH_SHARE = 0.01  # of the pages in any encoding are English with a few foreign characters
UTF8_WEIGHT = 10_000  # as much as all legacy encodings together, on the table's scale
RUNS_FOR_PAIRS = 60_000
_ALIGNMENT = 64  # bytes: a row of pair costs is one cache line


def _cost(probability: float) -> int:
    return round(-BIT * math.log2(probability))


def _weights_by_encoding(rows: Sequence[LanguageRow]) -> dict[str, dict[int, float]]:
    """The prior weight of each language in each encoding: UTF-8, then the commonest encoding first."""
    weights: dict[str, dict[int, float]] = defaultdict(dict)
    for language, row in enumerate(rows):
        for encoding, weight in row.encodings.items():
            weights[encoding][language] = weight
    for english in (language for language, row in enumerate(rows) if row.tag == "en"):
        for by_language in weights.values():
            by_language.setdefault(english, ENGLISH_SHARE * math.fsum(by_language.values()))
    total_share = math.fsum(row.share for row in rows)
    utf8 = {language: UTF8_WEIGHT * row.share / total_share for language, row in enumerate(rows)}
    return {"UTF-8": utf8} | dict(sorted(weights.items(), key=lambda item: -math.fsum(item[1].values())))


def _language_sections(models: Sequence[letters.LetterModel], unlisted: Sequence[int]) -> dict[str, bytes]:
    pages: dict[bytes, int] = {}
    page_index, records, triples = [], [], b""
    for model, unlisted_cost in zip(models, unlisted, strict=True):
        entries = (model.symbols | model.character_costs.astype(np.int64) << 8).astype("<u2")
        page_index.append([pages.setdefault(page.tobytes(), len(pages)) for page in entries.reshape(-1, 256)])
        records.append([len(triples), model.size, unlisted_cost])
        triples += model.triple_costs.tobytes()
    return {
        "language_records": np.array(records, "<u4").tobytes(),
        "page_index": np.array(page_index, "<u2").T.tobytes(),
        "pages": b"".join(pages),
        "triples": triples,
    }


def _encoding_sections(
    rows: Sequence[LanguageRow], weights: dict[str, dict[int, float]], texts: Sequence[str]
) -> dict[str, bytes]:
    states: list[machines.Row] = []
    records: list[list[int]] = []
    priors: list[tuple[int, int]] = []
    pairs = np.zeros((BYTE_CLASS_COUNT, BYTE_CLASS_COUNT, MAX_ENCODINGS), np.uint8)
    for number, (name, by_language) in enumerate(weights.items()):
        start = 0 if name == "UTF-8" else machines.add_machine(states, name)
        mixture = {texts[language]: weight for language, weight in by_language.items()}
        pairs[:, :, number] = quantised(byte_pairs.pair_bits(name, mixture))
        single_byte = ENCODINGS[name].family == "single-byte"
        visual = rows[max(by_language, key=by_language.__getitem__)].visual
        cost = _cost(min(1, math.fsum(by_language.values()) / UTF8_WEIGHT))
        records.append([start, single_byte, visual, cost, len(priors), len(by_language)])
        priors += [
            (language, _cost(min(1, weight / UTF8_WEIGHT))) for language, weight in by_language.items()
        ]
    return {
        "encoding_records": np.array(records, "<u4").tobytes(),
        "priors": np.array(priors, "<u2").tobytes(),
        "states": np.array(states, "<u2").tobytes(),
        "byte_classes": byte_pairs.BYTE_CLASSES.tobytes(),
        "pairs": pairs.tobytes(),
    }


def _pack(header: dict[str, object], sections: dict[str, bytes]) -> bytes:
    """The magic line and a line of JSON, which places each section after itself."""
    body, places = b"", {}
    for name, data in sections.items():
        places[name] = [len(body), len(data)]
        body += data + bytes(-len(data) % _ALIGNMENT)
    head = MAGIC + json.dumps(header | {"sections": places}).encode()
    return head + b" " * (-(len(head) + 1) % _ALIGNMENT) + b"\n" + body


def build_model(rows: Sequence[LanguageRow]) -> bytes:
    weights = _weights_by_encoding(rows)
    if len(rows) > MAX_LANGUAGES or len(weights) > MAX_ENCODINGS:
        raise ValueError(f"a model holds {MAX_LANGUAGES} languages and {MAX_ENCODINGS} encodings at most")
    words = [sources.word_frequencies(row) for row in rows]
    languages = list(zip(rows, words, strict=True))
    english = next((frequencies for row, frequencies in languages if row.tag == "en"), {})
    pooled_shares = np.mean([letters.letter_shares(frequencies) for frequencies in words], axis=0)
    models = [letters.build(*language, english, pooled_shares) for language in languages]
    listed = [lexicon.listed_words(*language) for language in languages]
    texts = [
        byte_pairs.page_text(letters.sample_runs(row, frequencies, english, RUNS_FOR_PAIRS), row.punctuation)
        for row, frequencies in languages
    ]
    buckets, entries = lexicon.build(listed)
    soft_min = [-_cost(1 + 2 ** (-gap / BIT)) for gap in range(SOFT_MIN_SIZE)]
    sections = {
        **_encoding_sections(rows, weights, texts),
        **_language_sections(models, [lexicon.unlisted_cost(words) for words in listed]),
        "shapes": bytes(SHAPES),
        "shape_costs": quantised(shapes.shape_bits()).tobytes(),
        "folded": code_points(FOLDED).astype("<u2").tobytes(),
        "buckets": buckets,
        "lexicon": entries,
        "soft_min": bytes(soft_min),
    }
    # Reversed, so that a tag's first row is the one that stays.
    tops = {row.tag: top for row, frequencies in reversed(languages) if (top := letters.top_512(frequencies))}
    header: dict[str, object] = {
        "encodings": list(weights),
        "languages": [row.tag for row in rows],
        "letter_costs": [letters.letter_cost(*language) for language in languages],
        "commonest": {tag: chars for tag, (chars, _) in tops.items()},
        "coverage": {tag: coverage for tag, (_, coverage) in tops.items()},
        "sources": sources.credits_for(rows),
    }
    return _pack(header, sections)
