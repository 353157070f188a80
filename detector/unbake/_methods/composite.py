"""Adds the three methods up to one cost for each language in each encoding. The lowest cost wins.

"Noise" is the rival hypothesis that the bytes are text in none of our languages.
This module is the reference: the C kernel takes the same steps and gives the same numbers.
"""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from unbake._methods import coding_scheme, sequences
from unbake._methods.context import context_costs, context_words
from unbake._methods.model import BYTE_CLASS_COUNT as CLASSES
from unbake._methods.model import (
    DAMAGE_SHAPE,
    ILLEGAL,
    MAX_ENCODINGS,
    NOT_UTF8,
    SOFT_MIN_SIZE,
    SOUND_UTF8,
    UTF8,
    Model,
)
from unbake._methods.references import PLACEHOLDER
from unbake._methods.sample import Sample, Word
from unbake._methods.tuning import Tuning
from unbake._methods.word_costs import History, letter_costs, word_costs

NEVER = 1 << 24  # a cost that no word reaches

_ASCII_RUN = re.compile(rb"[A-Za-z]{2,}")


class Answer(NamedTuple):
    """Encodings that give this body the same text."""

    cost: int  # minus the winner's cost
    encoding: int  # the likeliest of them
    language: int
    members: int  # a bit for each of them


class Ranking(NamedTuple):
    answers: tuple[Answer, ...]  # best first
    noise_cost: int  # the cost of "none of our candidates", minus the winner's cost
    evidence: bytes  # the sample's words, joined by spaces
    settled: bool  # more of the body could not change it


def soft_min(model: Model, costs: Iterable[int]) -> int:
    """The cost of any one of several things: their probabilities add."""
    table = model.tables.soft_min
    return reduce(lambda a, b: min(a, b) - table[min(abs(a - b), SOFT_MIN_SIZE - 1)], costs)


class Pairs(NamedTuple):
    """What the byte pairs of a sample say. A pair counts once, however often it comes."""

    costs: list[int]  # by encoding
    distinct: int
    noise: dict[Word, int]  # each word's cost as bytes of no language


def read_pairs(model: Model, tuning: Tuning, words: Iterable[Word]) -> Pairs:
    seen: set[int] = set()
    noise = {}
    for word in words:
        fresh = sum(pair % CLASSES >= CLASSES - 0x80 for pair in sequences.new_pairs(model, word.data, seen))
        high = sum(byte >= 0x80 for byte in word.data)
        noise[word] = (
            tuning.noise_edge_cost
            + tuning.noise_high_cost * fresh
            + tuning.noise_repeat_cost * (high - fresh)
            + tuning.noise_ascii_cost * (len(word.data) - high)
        )
    return Pairs(sequences.pair_costs(model, seen), len(seen), noise)


def _english_saving(model: Model, tuning: Tuning, word: Word) -> int:
    """How much cheaper the word is as noise in an English page, where its ASCII letters are English."""
    runs = _ASCII_RUN.findall(word.data)
    costs = (letter_costs(model, tuning, run, [model.english])[0] for run in runs)
    return sum(
        max(0, tuning.noise_ascii_cost * len(run) - cost) for run, cost in zip(runs, costs, strict=True)
    )


def word_characters(model: Model, encoding: int, word: Word) -> list[int]:
    references = iter(word.references)
    chars = coding_scheme.characters(model, encoding, word.data, cut=word.cut)
    return [next(references) if char == PLACEHOLDER else char for char in chars]


def weighted(tuning: Tuning, word: Word, cost: int) -> int:
    return cost * tuning.markup_quarters // 4 if word.in_markup else cost


class Group:
    """Finalists that decode the sample to the same text. It is scored in their languages, and as noise."""

    def __init__(
        self,
        model: Model,
        tuning: Tuning,
        hints: Sequence[int],
        context: Sequence[int],
        members: list[int],
        with_references: bool = False,
    ) -> None:
        self._model, self._tuning, self._members = model, tuning, members
        self.encoding = members[0]  # all members decode the sample alike, so the first serves
        priors: dict[int, list[tuple[int, int]]] = {}
        for encoding in members:
            for language, cost in model.priors_of(encoding, with_references=with_references).items():
                hint = hints[encoding] + hints[MAX_ENCODINGS + language] + context[language]
                priors.setdefault(language, []).append((cost + hint, encoding))
        self.languages = sorted(priors)
        self.costs = [soft_min(model, (cost for cost, _ in priors[each])) for each in self.languages]
        self.as_noise = min(self.costs) + tuning.noise_prior
        self._likeliest = self.costs.index(min(self.costs))
        self._names = [min(priors[each])[1] for each in self.languages]
        self._context_per_word = [min(context[each], tuning.context_word_limit) for each in self.languages]
        self._history = History()
        self._noise_word_cost = tuning.noise_word_cost

    @property
    def best_cost(self) -> int:
        return min(*self.costs, self.as_noise)

    def read(self, word: Word, noise: int, pasted: int) -> int:
        """Add the word's cost. Returns its cost as pasted UTF-8, for the groups that follow."""
        model, tuning = self._model, self._tuning
        chars = word_characters(model, self.encoding, word)
        costs = word_costs(
            model, tuning, chars, self.languages, self._history, beside_number=word.beside_number
        )
        high_bytes = sum(byte >= 0x80 for byte in word.data)
        is_utf8 = self.encoding == UTF8 and ILLEGAL not in chars
        if is_utf8:
            noise -= tuning.utf8_discount * high_bytes
        elif any(model.tables.shapes[char] == DAMAGE_SHAPE for char in chars):
            noise += tuning.damage_cost
        lowest, as_noise = min(costs), noise + self._noise_word_cost
        most = min(lowest + tuning.loan_cost, as_noise, pasted)
        if as_noise < min(lowest, pasted):
            self._noise_word_cost = tuning.noise_again_cost
        self.costs = [
            total + weighted(tuning, word, min(cost + extra, most))
            for total, cost, extra in zip(self.costs, costs, self._context_per_word, strict=True)
        ]
        self.as_noise += weighted(tuning, word, noise)
        return lowest + tuning.paste_cost + tuning.paste_cost_per_byte * high_bytes if is_utf8 else pasted

    def answer(self, cost: int) -> Answer:
        best = self._likeliest if self.as_noise < min(self.costs) else self.costs.index(min(self.costs))
        return Answer(cost, self._names[best], self.languages[best], sum(1 << each for each in self._members))


def encoding_priors(
    model: Model, hints: Sequence[int], context: Sequence[int], with_references: bool
) -> list[int]:
    """Each encoding's cost before any non-ASCII byte is read: that of its likeliest language here."""
    if not any(context):
        return [record.cost + hints[number] for number, record in enumerate(model.encoding_records)]
    priors = (model.priors_of(each, with_references=with_references) for each in range(len(model.encodings)))
    return [
        hints[number] + min(cost + context[language] for language, cost in by_language.items())
        for number, by_language in enumerate(priors)
    ]


def pick_finalists(tuning: Tuning, priors: list[int], pairs: Pairs, utf8: int) -> list[int]:
    """The encodings whose byte pairs fit best. If none fits well, those with the best priors."""
    noise = tuning.noise_high_cost * pairs.distinct
    # Damaged UTF-8 may be a legacy page with UTF-8 pasted in, so its cost must not rule legacy ones out.
    first = UTF8 if utf8 == SOUND_UTF8 else UTF8 + 1
    best = min(priors[each] + min(pairs.costs[each], noise) for each in range(first, len(priors)))
    margin = tuning.pair_margin + tuning.pair_margin_per_pair * pairs.distinct
    legacy = [
        encoding
        for encoding in range(UTF8 + 1, len(priors))
        if priors[encoding] + min(pairs.costs[encoding] - margin, noise - tuning.noise_margin) <= best
    ]
    return legacy if utf8 == NOT_UTF8 else [UTF8, *legacy]


def _reading(model: Model, encoding: int, byte: int) -> int:
    return model.tables.states[model.encoding_records[encoding].start_state * 256 + byte]


def _text_key(model: Model, encoding: int, data: Iterable[int]) -> object:
    """A value that is equal for encodings that show these bytes as the same text."""
    record = model.encoding_records[encoding]
    text = (record.display, *(_reading(model, encoding, byte) for byte in data))
    return text if record.single_byte else encoding


def _look_alikes(model: Model, finalists: list[int], seen: set[int]) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for encoding in finalists:
        groups.setdefault(_text_key(model, encoding, seen), []).append(encoding)
    return list(groups.values())


def _telling_bytes(model: Model, tuning: Tuning, hints: Sequence[int], groups: list[list[int]]) -> set[int]:
    """The byte values that would tell a group's likeliest encoding from its other plausible members."""
    telling = set()
    for members in groups:
        priors = {encoding: model.encoding_records[encoding].cost + hints[encoding] for encoding in members}
        leader = min(members, key=priors.__getitem__)
        # The limit ignores hints: a windows-1252 label must not stop the search for ISO-8859-15's euro sign.
        limit = model.encoding_records[leader].cost + tuning.look_ahead_gap
        telling |= {
            byte
            for rival in members
            if rival != leader and priors[rival] <= limit
            for byte in range(0x80, 0x100)
            if _reading(model, rival, byte) != _reading(model, leader, byte)
        }
    return telling


def _score_words(
    model: Model, tuning: Tuning, sample: Sample, word_noise: dict[Word, int], groups: list[Group]
) -> tuple[list[Answer], int]:
    """Score word by word, and drop the groups that fall behind. Stop when the winner's margin is safe."""
    dropped: list[Answer] = []
    noise = tuning.noise_prior
    for word in sample.by_weight():
        pasted = NEVER
        for group in groups:  # UTF-8 comes first
            pasted = group.read(word, word_noise[word], pasted)
        noise += weighted(tuning, word, word_noise[word])
        leader = min(groups, key=lambda group: group.best_cost)
        best = leader.best_cost
        # A group that reads this word as the leader does is behind for other reasons, and may yet catch up.
        behind = [
            group
            for group in groups
            if group.best_cost - best > tuning.safe_margin
            and _text_key(model, group.encoding, word.data) != _text_key(model, leader.encoding, word.data)
        ]
        dropped += [group.answer(group.best_cost - best) for group in behind]
        groups = [group for group in groups if group not in behind]
        if len(groups) == 1 and noise - best > tuning.safe_margin:
            break
    as_text = [soft_min(model, group.costs) for group in groups]
    totals = [soft_min(model, (cost, group.as_noise)) for cost, group in zip(as_text, groups, strict=True)]
    # Legacy bytes are seldom valid UTF-8, so UTF-8 counts as an answer even when its text is noise.
    known = min(*as_text, totals[0] if groups[0].encoding == UTF8 else NEVER)
    answers = [group.answer(total - min(totals)) for group, total in zip(groups, totals, strict=True)]
    return sorted(answers + dropped), noise - known


def rank(model: Model, tuning: Tuning, body: bytes, hints: Sequence[int], utf8: int) -> Ranking:
    """`hints` holds a cost for each encoding, then one for each language. A negative cost favours it."""
    sample = Sample(body, tuning)
    sample.fill()
    neighbours = context_words(tuning, sample)
    context = context_costs(model, tuning, neighbours)
    with_references = any(PLACEHOLDER in word.data for word in sample.words) or any(
        max(letters) >= 0x80 for letters in neighbours
    )
    pairs = read_pairs(model, tuning, sample.words)
    finalists = pick_finalists(tuning, encoding_priors(model, hints, context, with_references), pairs, utf8)
    telling: set[int] = set()
    if sample.full:
        telling = _telling_bytes(model, tuning, hints, _look_alikes(model, finalists, sample.seen))
    settled = sample.complete and not telling
    if telling:
        sample.look_ahead(telling)
        pairs = read_pairs(model, tuning, sample.words)
    groups = [
        Group(model, tuning, hints, context, each, with_references)
        for each in _look_alikes(model, finalists, sample.seen)
    ]
    word_noise = pairs.noise
    if any(context) and not context[model.english]:
        word_noise = {word: cost - _english_saving(model, tuning, word) for word, cost in word_noise.items()}
    answers, noise = _score_words(model, tuning, sample, word_noise, groups)
    return Ranking(tuple(answers), noise, b" ".join(word.data for word in sample.words), settled)
