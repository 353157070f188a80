"""The composite: the three methods add to one cost for each language in each encoding, and the lowest wins.

This is the reference. The C kernel takes the same steps and gives the same numbers.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from unbake._methods import coding_scheme, sequences
from unbake._methods.context import context_words
from unbake._methods.model import ILLEGAL, MAX_ENCODINGS, NOT_UTF8, SOFT_MIN_SIZE, SOUND_UTF8, UTF8, Model
from unbake._methods.sample import Sample, Word
from unbake._methods.tuning import Tuning
from unbake._methods.word_costs import word_costs

__all__: list[str] = []


class Answer(NamedTuple):
    """Encodings that give this body the same text."""

    cost: int  # over the winner's
    encoding: int  # the likeliest of them
    language: int
    members: int  # a bit for each of them


class Ranking(NamedTuple):
    answers: tuple[Answer, ...]  # best first
    noise_cost: int  # over the winner's, for "none of our candidates"
    evidence: bytes  # the sample's words, parted by spaces
    settled: bool  # more of the body could not change it
    reference_at: int  # see `Sample.beside_reference`


def soft_min(model: Model, costs: Iterable[int]) -> int:
    """The cost of any one of several things: their probabilities add."""
    table = model.tables.soft_min
    return reduce(lambda a, b: min(a, b) - table[min(abs(a - b), SOFT_MIN_SIZE - 1)], costs)


def noise_cost(tuning: Tuning, word: Word) -> int:
    return sum(tuning.noise_high_cost if byte >= 0x80 else tuning.noise_ascii_cost for byte in word.data)


def weighted(tuning: Tuning, word: Word, cost: int) -> int:
    return cost * tuning.markup_quarters // 4 if word.in_markup else cost


class Group:
    """Finalists that read the sample alike, scored once for all their languages."""

    def __init__(self, model: Model, tuning: Tuning, hints: Sequence[int], members: list[int]) -> None:
        self._model, self._tuning, self._members = model, tuning, members
        self.encoding = members[0]  # any member will do, for reading
        priors: dict[int, list[tuple[int, int]]] = {}
        for encoding in members:
            for language, cost in model.priors_of(encoding).items():
                hint = hints[encoding] + hints[MAX_ENCODINGS + language]
                priors.setdefault(language, []).append((cost + hint, encoding))
        self.languages = sorted(priors)
        self.costs = [soft_min(model, (cost for cost, _ in priors[each])) for each in self.languages]
        self._names = [min(priors[each])[1] for each in self.languages]

    def read(self, word: Word, ceiling: int) -> int:
        """Add the word's cost, and return the ceiling on it for the groups that follow."""
        chars = coding_scheme.characters(self._model, self.encoding, word.data, cut=word.cut)
        costs = word_costs(self._model, chars, self.languages)
        tuning = self._tuning
        self.add(weighted(tuning, word, min(cost, min(costs) + tuning.loan_cost, ceiling)) for cost in costs)
        if self.encoding != UTF8 or ILLEGAL in chars:
            return ceiling
        non_ascii = sum(byte >= 0x80 for byte in word.data)
        return min(ceiling, min(costs) + tuning.paste_cost + tuning.paste_cost_per_byte * non_ascii)

    def add(self, costs: Iterable[int]) -> None:
        self.costs = [total + cost for total, cost in zip(self.costs, costs, strict=True)]

    def answer(self, cost: int) -> Answer:
        best = self.costs.index(min(self.costs))
        return Answer(cost, self._names[best], self.languages[best], sum(1 << each for each in self._members))


def pick_finalists(
    model: Model, tuning: Tuning, hints: Sequence[int], sample: Sample, utf8: int
) -> list[int]:
    pairs = sequences.pair_costs(model, (word.data for word in sample.words))
    costs = {
        encoding: pairs[encoding] + record.cost + hints[encoding]
        for encoding, record in enumerate(model.encoding_records)
        # Pairs cannot tell damaged UTF-8 from legacy text with UTF-8 pasted in, so it sets no limit.
        if encoding != UTF8 or utf8 == SOUND_UTF8
    }
    limit = min(costs.values()) + tuning.pair_margin + tuning.pair_margin_per_byte * sample.size
    legacy = [encoding for encoding, cost in costs.items() if cost <= limit and encoding != UTF8]
    return legacy if utf8 == NOT_UTF8 else [UTF8, *legacy]


def _reading(model: Model, encoding: int, byte: int) -> int:
    return model.tables.states[model.encoding_records[encoding].start_state * 256 + byte]


def _look(model: Model, encoding: int, data: Iterable[int]) -> object:
    """Equal for encodings that show these bytes alike."""
    record = model.encoding_records[encoding]
    text = (record.visual, *(_reading(model, encoding, byte) for byte in data))
    return text if record.single_byte else encoding


def _look_alikes(model: Model, finalists: list[int], seen: set[int]) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for encoding in finalists:
        groups.setdefault(_look(model, encoding, seen), []).append(encoding)
    return list(groups.values())


def _parting_bytes(model: Model, tuning: Tuning, hints: Sequence[int], groups: list[list[int]]) -> set[int]:
    """The byte values that would part a group's likeliest encoding from a plausible look-alike."""
    parting = set()
    for members in groups:
        priors = {encoding: model.encoding_records[encoding].cost + hints[encoding] for encoding in members}
        leader = min(members, key=priors.__getitem__)
        # A hint for the leader must not keep us from the bytes that would refute it.
        limit = model.encoding_records[leader].cost + tuning.look_ahead_gap
        parting |= {
            byte
            for rival in members
            if rival != leader and priors[rival] <= limit
            for byte in range(0x80, 0x100)
            if _reading(model, rival, byte) != _reading(model, leader, byte)
        }
    return parting


def _add_context(model: Model, tuning: Tuning, sample: Sample, groups: list[Group]) -> bool:
    """Charge each language for the ASCII words nearby, if that could change the winner."""
    limit = min(min(group.costs) for group in groups) + tuning.context_limit
    if sum(min(group.costs) < limit for group in groups) < 2:
        return False
    if not (words := context_words(sample.body, sample.words, tuning.context_words)):
        return False
    pairs = (pair for group in groups for pair in zip(group.languages, group.costs, strict=True))
    languages = [model.english, *{language for language, cost in pairs if cost < limit} - {model.english}]
    totals = [0] * len(languages)
    for word in words:
        costs = word_costs(model, word, languages)
        foreign = min(min(costs) + tuning.loan_cost, costs[0] + tuning.english_cost)
        totals = [total + min(cost, foreign) for total, cost in zip(totals, costs, strict=True)]
    behind = {language: total - min(totals) for language, total in zip(languages, totals, strict=True)}
    for group in groups:
        group.add(
            min(behind.get(each, tuning.context_limit), tuning.context_limit) for each in group.languages
        )
    return True


def _settle(model: Model, tuning: Tuning, sample: Sample, groups: list[Group]) -> tuple[list[Answer], int]:
    """Read word by word, dropping groups that fall behind, until the lead is safe."""
    dropped: list[Answer] = []
    noise = tuning.noise_prior
    for word in sample.by_weight():
        ceiling = noise_cost(tuning, word) + tuning.noise_word_cost
        for group in groups:  # UTF-8 comes first
            ceiling = group.read(word, ceiling)
        noise += weighted(tuning, word, noise_cost(tuning, word))
        leader = min(groups, key=lambda group: min(group.costs))
        best = min(leader.costs)
        # One that has only lost on language so far gets its chance at the words that it reads differently.
        behind = [
            group
            for group in groups
            if min(group.costs) - best > tuning.safe_lead
            and _look(model, group.encoding, word.data) != _look(model, leader.encoding, word.data)
        ]
        dropped += [group.answer(min(group.costs) - best) for group in behind]
        groups = [group for group in groups if group not in behind]
        if len(groups) == 1 and noise - best > tuning.safe_lead:
            break
    if _add_context(model, tuning, sample, groups):
        noise += tuning.context_limit // 2
    totals = [soft_min(model, group.costs) for group in groups]
    answers = [group.answer(total - min(totals)) for group, total in zip(groups, totals, strict=True)]
    return sorted(answers + dropped), noise - min(totals)


def rank(model: Model, tuning: Tuning, body: bytes, hints: Sequence[int], utf8: int) -> Ranking:
    """`hints` holds a cost for each encoding, then one for each language. A favoured one is below zero."""
    sample = Sample(body, tuning)
    sample.fill()
    finalists = pick_finalists(model, tuning, hints, sample, utf8)
    parting: set[int] = set()
    if sample.full:
        parting = _parting_bytes(model, tuning, hints, _look_alikes(model, finalists, sample.seen))
    settled = sample.complete and not parting
    if parting:
        sample.look_ahead(parting)
    groups = [Group(model, tuning, hints, members) for members in _look_alikes(model, finalists, sample.seen)]
    answers, noise = _settle(model, tuning, sample, groups)
    evidence = b" ".join(word.data for word in sample.words)
    return Ranking(tuple(answers), noise, evidence, settled, sample.beside_reference())
