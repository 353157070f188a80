"""Assembles the model file. `unbake._methods.model` describes its sections."""

import json
import math
import struct
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from training import byte_pairs, letters, lexicon, machines, running_text, shapes, sources
from training.arrays import code_points, quantised
from training.characters import FOLDED, SHAPES
from training.languages import LanguageRow
from unbake._encodings.table import ENCODINGS
from unbake._methods.model import (
    ASCII_SYMBOLS,
    BIT,
    BYTE_CLASS_COUNT,
    MAGIC,
    MAX_ENCODINGS,
    MAX_LANGUAGES,
    SOFT_MIN_SIZE,
    row_width,
)
from unbake._methods.references import NAMED_LETTERS

ENGLISH_SHARE = 0.01  # of the pages in any encoding are English with a few foreign characters
UTF8_WEIGHT = 10_000  # as much as all legacy encodings together, on the table's scale
# A page in a common encoding may be in any language, if it writes the missing letters as references.
COMMON_WEIGHT = 100  # on the table's scale; rarer encodings are chosen for their own languages only
OTHER_LANGUAGE_SHARE = 0.25  # of such an encoding's pages that have references
RUNS_FOR_PAIRS = 60_000
COMMON_WORDS = 500  # of a language, to stand in its quotations and frames
_ALIGNMENT = 64  # bytes: a cache line


def _cost(probability: float) -> int:
    return round(-BIT * math.log2(probability))


def _prior_cost(weight: float) -> int:
    return _cost(min(1, weight / UTF8_WEIGHT))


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


def _encodings_of(language: int, weights: dict[str, dict[int, float]]) -> dict[str, float]:
    return {name: each[language] for name, each in weights.items() if language in each and name != "UTF-8"}


def _language_sections(models: Sequence[letters.LetterModel], unlisted: Sequence[int]) -> dict[str, bytes]:
    pages: dict[bytes, int] = {}
    page_index, records, triples = [], [], b""
    for model, unlisted_cost in zip(models, unlisted, strict=True):
        entries = (model.symbols | model.character_costs.astype(np.int64) << 8).astype("<u2")
        page_index.append([pages.setdefault(page.tobytes(), len(pages)) for page in entries.reshape(-1, 256)])
        records.append([len(triples), model.size, unlisted_cost])
        triples += model.triple_costs.tobytes()
    ascii_rows = np.zeros([ASCII_SYMBOLS] * 3 + [row_width(len(models))], np.uint8)
    ascii_rows[..., : len(models)] = np.stack([letters.ascii_triples(model) for model in models], axis=-1)
    return {
        "language_records": np.array(records, "<u4").tobytes(),
        "page_index": np.array(page_index, "<u2").T.tobytes(),
        "pages": b"".join(pages),
        "triples": triples,
        "ascii_triples": ascii_rows.tobytes(),
    }


def _encoding_sections(
    rows: Sequence[LanguageRow], weights: dict[str, dict[int, float]], texts: Sequence[str]
) -> dict[str, bytes]:
    states: list[machines.Row] = []
    records: list[list[int]] = []
    priors: list[tuple[int, int]] = []
    pairs = np.zeros((BYTE_CLASS_COUNT, BYTE_CLASS_COUNT, row_width(len(weights))), np.uint8)
    for number, (name, by_language) in enumerate(weights.items()):
        start = 0 if name == "UTF-8" else machines.add_machine(states, name)
        mixture = {texts[language]: weight for language, weight in by_language.items()}
        pairs[:, :, number] = quantised(byte_pairs.pair_bits(name, mixture))
        single_byte = ENCODINGS[name].is_single_byte
        commonest = max(by_language, key=by_language.__getitem__)
        display = 1 + commonest if rows[commonest].own_display else 0
        total = math.fsum(by_language.values())
        others = {
            language: OTHER_LANGUAGE_SHARE * total * weight / UTF8_WEIGHT
            for language, weight in weights["UTF-8"].items()
            if language not in by_language and total >= COMMON_WEIGHT and not rows[language].own_display
        }
        counts = [len(by_language), len(by_language) + len(others)]
        records.append([start, single_byte, display, _prior_cost(total), len(priors), *counts])
        priors += [(language, _prior_cost(weight)) for language, weight in (by_language | others).items()]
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
    prose = [shapes.count(running_text.prose_of(row)) for row in rows]
    symbols = [running_text.symbols_of(row, list(islice(each, COMMON_WORDS))) for row, each in languages]
    symbol_counts = [shapes.count(each) for each in symbols]
    encodings = [_encodings_of(language, weights) for language in range(len(rows))]
    rates = shapes.character_rates(prose, symbol_counts, encodings, list(map(shapes.script_group, words)))
    shape_rates = shapes.highest_shape_rates(rates)
    models = [
        letters.with_non_letters(
            letters.build(*language, english, pooled_shares), shapes.non_letter_bits(own_rates, shape_rates)
        )
        for language, own_rates in zip(languages, rates, strict=True)
    ]
    listed = [lexicon.listed_words(*language) for language in languages]
    texts = [
        byte_pairs.page_text(letters.sample_runs(*language, english, RUNS_FOR_PAIRS), own_rates, own_symbols)
        for language, own_rates, own_symbols in zip(languages, rates, symbols, strict=True)
    ]
    buckets, entries = lexicon.build(listed)
    soft_min = [-_cost(1 + 2 ** (-gap / BIT)) for gap in range(SOFT_MIN_SIZE)]
    sections = {
        **_encoding_sections(rows, weights, texts),
        **_language_sections(models, [lexicon.unlisted_cost(words) for words in listed]),
        "shapes": bytes(SHAPES),
        "shape_costs": quantised(shapes.shape_bits(prose + symbol_counts, shape_rates)).tobytes(),
        "folded": code_points(FOLDED).astype("<u2").tobytes(),
        "buckets": buckets,
        "lexicon": entries,
        "soft_min": bytes(soft_min),
        "named_letters": b"".join(struct.pack("<8sI", *each) for each in sorted(NAMED_LETTERS.items())),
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
