"""One language's model: an alphabet of symbols, their triples, and each character's share of its symbol."""

import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from string import ascii_lowercase

import numpy as np

from training.arrays import Costs, Floats, Ints, bits_of, code_points, interpolated, quantised
from training.characters import FOLDED, PLANE, SHAPES, Shape, base_letter, is_letter, script_of
from training.languages import LanguageRow
from training.sources import Frequencies
from unbake._methods.model import ASCII_SYMBOLS, BIT, PLANE_SIZE
from unbake._methods.model import FOREIGN_SYMBOL as FOREIGN
from unbake._methods.model import NON_LETTER_SYMBOL as NON_LETTER

# The table of triples grows with the cube of these.
MAX_OWN_LETTERS = 42
MAX_OWN_CJK_LETTERS = 32
MIN_SHARE = 3e-4  # of running text, for a letter or a script to get a symbol of its own
BORROWED_SHARE = 2e-3  # of a language's letters follow the frequencies of all languages together
MAX_FOREIGN_BITS = 13  # a script that we do not model still has a small alphabet
MAX_IDEOGRAPH_BITS = 20  # names of people and places use characters that no word list has
# The lexicon covers common words, so triples should fit the rarer ones: counts are flattened by this power.
FLATTENING = 0.6
# Against the cost of its letters out of context, a language's own words cost about 0.6, and others' 1.
WORD_FIT = 0.82
RUN_FIT = 0.98  # without spaces, the lexicon seldom helps
ENGLISH_SHARE = 0.02  # of the words in text without spaces

_LETTERS = np.array([is_letter(char) for char in PLANE])
_FOLD = code_points(FOLDED)


@dataclass(frozen=True)
class LetterModel:
    size: int
    symbols: Ints  # by character
    character_costs: Costs  # by letter, given its symbol
    triple_costs: Costs


def letter_shares(words: Frequencies) -> Floats:
    weights = np.repeat(list(words.values()), [len(word) for word in words])
    counts = np.bincount(code_points("".join(words)), weights, PLANE_SIZE)
    return np.asarray(counts / counts.sum())


def letter_cost(row: LanguageRow, words: Frequencies) -> int:
    """The cost per letter above which a word is more likely of some other language than of this one."""
    letters_per_word = math.fsum(len(word) * share for word, share in words.items())
    shares = np.append(letter_shares(words) * letters_per_word, 1) / (letters_per_word + 1)
    fit = WORD_FIT if row.words_per_run == 1 else RUN_FIT
    return round(BIT * fit * float(shares @ bits_of(shares)))


def top_512(words: Frequencies) -> tuple[str, float] | None:
    """For a CJK language, the commonest characters and their share of all its CJK characters."""
    shares = letter_shares(words) * (np.array(SHAPES) == Shape.IDEOGRAPH)
    if shares.sum() < 0.5:
        return None
    commonest = np.argsort(-shares, kind="stable")[:512]
    return "".join(map(chr, commonest)), round(float(shares[commonest].sum() / shares.sum()), 3)


def sample_runs(row: LanguageRow, words: Frequencies, english: Frequencies, count: int) -> list[str]:
    """Runs of letters as they stand between spaces and punctuation, drawn by frequency."""
    generator = random.Random(row.tag)
    loans = dict(islice(english.items(), 200, 5000)) if row.words_per_run > 1 else {}
    scale = ENGLISH_SHARE / (math.fsum(loans.values()) or 1)
    weights = list(accumulate([*words.values(), *(share * scale for share in loans.values())]))
    drawn = generator.choices([*words, *loans], cum_weights=weights, k=count)
    return "".join(word + " " * (generator.random() * row.words_per_run < 1) for word in drawn).split()


def _alphabet(shares: Floats) -> Ints:
    """A symbol for each character: its own, else its base letter's, else its script's."""
    used = [chr(code) for code in np.argsort(-shares, kind="stable") if shares[code] > 0]
    by_script: Counter[str] = Counter()
    for char in used:
        by_script[script_of(char)] += shares[ord(char)]
    main_script = by_script.most_common(1)[0][0]
    scripts = sorted({"LATIN", *(script for script, share in by_script.items() if share >= MIN_SHARE)})
    native = (char for char in used if main_script == "LATIN" or script_of(char) != "LATIN")
    most = MAX_OWN_CJK_LETTERS if main_script in ("CJK", "HANGUL", "HIRAGANA") else MAX_OWN_LETTERS
    own = [char for char in islice(native, most) if shares[ord(char)] >= MIN_SHARE]
    numbers = {name: number for number, name in enumerate([*scripts, *own], FOREIGN + 1)}

    def symbol(char: str) -> int:
        return numbers.get(char) or numbers.get(base_letter(char)) or numbers.get(script_of(char), FOREIGN)

    return np.array([symbol(char) if is_letter(char) else NON_LETTER for char in FOLDED])


def _triple_bits(runs: Frequencies, symbols: Ints, size: int) -> Floats:
    sequence = symbols[code_points("  " + "  ".join(runs) + "  ")]
    weights = np.repeat(list(runs.values()), [len(run) + 2 for run in runs])
    keys = (sequence[:-2] * size + sequence[1:-1]) * size + sequence[2:]
    counts = np.bincount(keys, weights * len(runs) / math.fsum(runs.values()), size**3)
    triples = counts.astype(np.float64).reshape(size, size, size)
    triples[:, NON_LETTER, NON_LETTER] = 0
    singles = interpolated(triples.sum((0, 1)), np.full(size, 1 / size))
    pairs = interpolated(triples.sum(0), singles)
    # Names and acronyms break any language's rules.
    probabilities = 0.98 * interpolated(triples, pairs) + 0.017 * pairs + 0.003 * singles
    # Word lists hold next to no foreign script, but pages quote whole words of it.
    probabilities[:, FOREIGN] = 0.005 * singles
    probabilities[:, FOREIGN, [NON_LETTER, FOREIGN]] = 0.25, 0.745
    probabilities[NON_LETTER, NON_LETTER, FOREIGN] = 2**-11
    return bits_of(probabilities)


def build(row: LanguageRow, words: Frequencies, english: Frequencies, pooled_shares: Floats) -> LetterModel:
    shares = letter_shares(words)
    symbols = _alphabet(shares)
    size = int(symbols.max()) + 1

    folded_letters = _LETTERS & (np.arange(PLANE_SIZE) == _FOLD)
    background = 0.98 * pooled_shares + 0.02 * folded_letters / folded_letters.sum()
    smoothed = shares + BORROWED_SHARE * background
    symbol_shares = np.bincount(symbols, smoothed, size)
    bits = bits_of(smoothed / np.maximum(symbol_shares[symbols], 1e-30))
    bits = np.where(symbols == FOREIGN, np.minimum(bits_of(background) + 1, MAX_FOREIGN_BITS), bits)
    bits = np.where(np.array(SHAPES) == Shape.IDEOGRAPH, np.minimum(bits, MAX_IDEOGRAPH_BITS), bits)[_FOLD]

    if row.words_per_run > 1:
        runs = {run: float(n) for run, n in Counter(sample_runs(row, words, english, 600_000)).items()}
    else:
        runs = words
    triples = _triple_bits({run: share**FLATTENING for run, share in runs.items()}, symbols, size)
    if row.dotless_i:
        symbols[ord("I")], bits[ord("I")] = symbols[ord("ı")], bits[ord("ı")]
    character_costs, triple_costs = quantised(bits), quantised(triples)
    for code in code_points(ascii_lowercase):  # `ascii_triples` adds the two costs up in one byte
        after = triple_costs[..., symbols[code]]
        np.minimum(after, 255 - character_costs[code], out=after)
    return LetterModel(size, symbols, character_costs, triple_costs)


def with_non_letters(model: LetterModel, bits: Floats) -> LetterModel:
    return replace(model, character_costs=np.where(_LETTERS, model.character_costs, quantised(bits)))


def ascii_triples(model: LetterModel) -> Costs:
    """The whole cost of each ASCII letter, or of the end of a word, after each two others."""
    codes = code_points(" " + ascii_lowercase)
    assert len(codes) == ASCII_SYMBOLS
    symbols = model.symbols[codes]
    return model.triple_costs[np.ix_(symbols, symbols, symbols)] + model.character_costs[codes]
