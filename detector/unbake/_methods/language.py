"""The language of a text, from words taken all over it. The C kernel gives the same.

Each word counts once, however often the text repeats it. The cheapest language leads. Then the words vote on
whether the text is in that language at all, or in one that the model lacks.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unbake._methods import coding_scheme, distribution, references, word_costs
from unbake._methods.model import BIT, FOREIGN_SYMBOL, IDEOGRAPH_SHAPE, LETTER_SHAPES, MAX_LANGUAGES, Model
from unbake._methods.tuning import Tuning

MAX_TEXT = 8192  # bytes
# The text is cut into parts, which take turns to give a word. So a menu in English does not decide.
MOST_PARTS = 32
SHORTEST_PART = 64  # characters
PART_STRIDE = 4  # Every fourth part comes first, so that the first eight words span the text.
LONGEST_WORD = 24  # letters: text without spaces is cut into pieces of this length
WORDS_PER_CHECK = 8
MOST_WORDS = 64
SAFE_MARGIN = 16 * BIT  # over the next language. With this and SAFE_VOTE, no more words are read

MAX_VOTE = 6 * BIT  # One odd word must not decide.
KNOWN_PRIOR = 14 * BIT  # how far the votes must go against the leader
SAFE_VOTE = 22 * BIT
# A word with a capital may be a name, as "Nguyen" in German. Its vote is divided, by more if it is against.
NAME_GAIN_DIVISOR, NAME_LOSS_DIVISOR = 3, 8

_UNSCORED = 0x7FFF  # the cost of a word in a language that lacks its letters
_VOWEL_POINTS = {*range(0x591, 0x5C3), 0x640, *range(0x64B, 0x653)}  # Hebrew and Arabic are modelled without
# An ASCII word after one of these is part of an address or a program.
_BEFORE_CODE = frozenset(b"#$%&./=@\\_")

Letters = tuple[int, ...]


class _Word(NamedTuple):
    letters: Letters
    costs: list[int]  # in each language
    best: int | None  # None if no language has its letters


def best_language(model: Model, tuning: Tuning, text: bytes, hints: Sequence[int], encoding: int) -> int:
    """The language's number, or -1. `hints` has the languages' priors, and then their `letter_costs`."""
    totals, letter_costs = list(hints[: len(model.languages)]), hints[MAX_LANGUAGES:]
    words: list[_Word] = []

    def leader_and_votes() -> tuple[int, int]:
        leader = totals.index(min(totals))
        return leader, KNOWN_PRIOR + sum(_vote(model, word, leader, letter_costs) for word in words)

    for letters in _distinct_words(model, _characters(model, encoding, text[:MAX_TEXT])):
        words.append(word := _scored(model, tuning, letters))
        if word.best is not None:
            # "Download" in a Czech text costs Czech only its English cost and a switch.
            is_cjk = model.tables.shapes[max(letters)] == IDEOGRAPH_SHAPE
            switch = tuning.switch_cost + tuning.switch_cost_per_letter * len(letters) * (3 if is_cjk else 1)
            foreign = min(word.costs[word.best] + switch, word.costs[model.english] + switch // 2)
            totals = [total + min(cost, foreign) for total, cost in zip(totals, word.costs, strict=True)]
        if len(words) % WORDS_PER_CHECK == 0:
            is_clear = sum(total < min(totals) + SAFE_MARGIN for total in totals) == 1
            if len(words) == MOST_WORDS or (is_clear and leader_and_votes()[1] >= SAFE_VOTE):
                break
    leader, votes = leader_and_votes()
    return leader if votes > 0 and any(word.best is not None for word in words) else -1


def _characters(model: Model, encoding: int, text: bytes) -> list[int]:
    """A reference to a letter is that letter."""
    first, *rest = text.split(b"&")
    chars = coding_scheme.characters(model, encoding, first, cut=True)
    for piece in rest:
        letter, length = references.letter_at(b"&" + piece, 0) or (ord("&"), 1)
        chars += [letter, *coding_scheme.characters(model, encoding, piece[length - 1 :], cut=True)]
    return chars


def _distinct_words(model: Model, text: Sequence[int]) -> Iterator[Letters]:
    size = max(SHORTEST_PART, len(text) // MOST_PARTS + 1)
    starts = [at for first in range(PART_STRIDE) for at in range(first * size, len(text), PART_STRIDE * size)]
    parts = [_words_of_part(model, text, start, min(start + size, len(text))) for start in starts]
    seen_words: set[Letters] = set()
    seen_letters: set[int] = set()

    def is_new(letters: Letters) -> bool:
        # CJK has no spaces, so a repeated word is often a part of a longer run.
        if model.tables.shapes[letters[0]] == IDEOGRAPH_SHAPE:
            return 2 * sum(letter in seen_letters for letter in letters) <= len(letters)
        return letters not in seen_words

    while parts:
        part = parts.pop(0)
        if letters := next(filter(is_new, part), None):
            seen_words.add(letters)
            seen_letters.update(letters)
            parts.append(part)
            yield letters


def _words_of_part(model: Model, text: Sequence[int], at: int, end: int) -> Iterator[Letters]:
    """The words that start between `at` and `end`."""
    shapes = model.tables.shapes
    if at and shapes[text[at - 1]] in LETTER_SHAPES:
        at = _word_end(model, text, at - 1)
    while at < end:
        if shapes[text[at]] not in LETTER_SHAPES:
            at += 1
            continue
        start, at = at, _word_end(model, text, at)
        letters = tuple(char for char in text[start:at] if char not in _VOWEL_POINTS)
        if letters and not (max(letters) < 0x80 and start and text[start - 1] in _BEFORE_CODE):
            yield letters


def _word_end(model: Model, text: Sequence[int], start: int) -> int:
    """A word also ends where CJK characters meet other letters."""
    shapes = model.tables.shapes
    is_cjk, end = shapes[text[start]] == IDEOGRAPH_SHAPE, min(len(text), start + LONGEST_WORD)
    for at in range(start, end):
        if shapes[text[at]] not in LETTER_SHAPES or (shapes[text[at]] == IDEOGRAPH_SHAPE) != is_cjk:
            return at
    return end


def _symbol(model: Model, language: int, char: int) -> int:
    return distribution.symbols_and_cost(model, language, [char])[0][0]


def _scored(model: Model, tuning: Tuning, letters: Letters) -> _Word:
    """To save time, a word is scored only in the languages that have its highest letter."""
    highest, costs = max(letters), [_UNSCORED] * len(model.languages)
    able = [
        each
        for each in range(len(costs))
        if highest < 0x80 or _symbol(model, each, highest) != FOREIGN_SYMBOL
    ]
    if not able:
        return _Word(letters, costs, None)
    found = word_costs.word_costs(model, tuning, letters, able)
    for language, cost in zip(able, found, strict=True):
        costs[language] = cost
    return _Word(letters, costs, costs.index(min(costs)))


def _vote(model: Model, word: _Word, language: int, letter_costs: Sequence[int]) -> int:
    """How much better the word fits the language than some unknown one with the same letters."""
    first, length = word.letters[0], len(word.letters)
    if word.best is None:
        return -MAX_VOTE * length
    if model.tables.shapes[first] == IDEOGRAPH_SHAPE:
        return MAX_VOTE * length if word.costs[language] < _UNSCORED else 0
    if length < 2 or word.best == model.english != language:
        return 0  # English turns up in every language.
    # Russian's model has one symbol for all Latin letters, so it cannot judge a word such as "iPhone".
    if max(word.letters) < 0x80 and _symbol(model, language, ord("a")) == _symbol(model, language, ord("e")):
        return 0
    # A Cyrillic word never votes for English. It votes against only if it fits no Cyrillic language either.
    is_foreign = _symbol(model, language, first) == FOREIGN_SYMBOL
    judge = word.best if is_foreign else language
    fit = letter_costs[judge] * (length + 1) - word.costs[judge]
    fit = max(-MAX_VOTE, min(fit, 0 if is_foreign else MAX_VOTE))
    if model.tables.folded[first] == first:
        return fit
    return int(fit / (NAME_GAIN_DIVISOR if fit > 0 else NAME_LOSS_DIVISOR))
