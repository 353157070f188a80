"""Fits the margins in `tuning.py` on cases of our own: python -m training.fit

The cases are cut from the running text that `languages.toml` names, given the symbols of a page, and encoded
as the table says. Each margin in turn is moved while that lowers the log loss, with a charge for slowness.
"""

import argparse
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from training import cldr, running_text, synthetic_text
from training.languages import SHIPPED_TABLE, LanguageRow, read_table
from unbake._detection.from_bytes import MOST_UTF8_ERRORS_PER_CHARACTER
from unbake._detection.priors import NO_HINTS
from unbake._encodings.decoders import browser_codec, decode_as
from unbake._methods.engine import kernel_engine, load_engine
from unbake._methods.model import BIT, DAMAGED_UTF8, NOT_UTF8, Model, load_model
from unbake._methods.tuning import TUNING, Tuning

# The others bound the work, or speak of noise and damage, which these cases have too little of.
FITTED = (
    *("context_words", "pair_margin", "pair_margin_per_pair", "repeat_cost", "familiar_discount"),
    *("loan_cost", "english_cost", "context_limit"),
)
CASES_PER_LANGUAGE = 500  # and ten times as many in English, which most pages are in
ENCODING_POWER = 0.7  # rare encodings get more than their share of cases
LENGTHS = (3, 3, 8, 20, 60)  # words
MAX_LOSS = 12  # bits: one hopeless case must not steer the fit
FINALIST_LOSS = 0.0005  # bits of loss that one fewer finalist is worth, since each finalist takes time
MIN_GAIN = 0.005  # of the loss: a smaller one is chance


class Trial(NamedTuple):
    body: bytes
    utf8: int
    right: frozenset[int]  # the encodings that give the true text


def _passages(row: LanguageRow, generator: random.Random) -> Iterator[tuple[list[str], list[str]]]:
    """Endless runs of words, each with one of the symbols that a page in the language might add."""
    texts = [running_text.read(source, row.folder).split() for source in row.text if "trans-de" not in source]
    words = [word for word in generator.choices(texts[0], k=2000) if word.isalpha()]
    extras = (
        cldr.examples(row.tag, words, generator) + "\n" + synthetic_text.marks(words, generator, is_cjk=False)
    )
    lines = extras.split("\n")
    while True:
        text = generator.choice(texts)
        start = generator.randrange(len(text))
        yield (
            [word[:12] for word in text[start : start + generator.choice(LENGTHS)]],
            generator.choices(lines, k=3),
        )


def _is_untranslated(words: list[str]) -> bool:
    model = load_model()
    costs, _ = load_engine().text_costs(" ".join(words).encode())
    return costs[model.english] == min(costs)


def _bodies(rows: Sequence[LanguageRow]) -> Iterator[tuple[bytes, str]]:
    generator = random.Random(0)
    passages = {row.tag: _passages(row, generator) for row in rows}
    for row in rows:
        for _ in range(CASES_PER_LANGUAGE * (10 if row.tag == "en" else 1)):
            words, extras = next(passages[row.tag])
            if row.tag != "en" and _is_untranslated(words):
                continue
            weights = [weight**ENCODING_POWER for weight in row.encodings.values()]
            (encoding,) = generator.choices(list(row.encodings), weights)
            if generator.random() < 0.03:  # a word or two of the language, in an English page
                extras, words = [" ".join(words[:2])], next(passages["en"])[0]
            elif row.tag != "en" and generator.random() < 0.8:
                extras = []
            for extra in extras[: generator.randint(1, 3)]:
                words.insert(generator.randint(0, len(words)), extra)
            yield browser_codec(encoding).encode(" ".join(words), "ignore")[0], encoding


def make_trials(model: Model, rows: Sequence[LanguageRow]) -> list[Trial]:
    trials, engine = [], kernel_engine(model)
    # A tag's further rows are other ways of writing, which the text is not in.
    first_rows = {row.tag: row for row in reversed(rows) if row.text}
    for body, encoding in _bodies(list(first_rows.values())):
        survey = engine.survey(body)
        characters, errors = survey.utf8_characters, survey.utf8_errors
        if errors:
            text = decode_as(body, encoding)
            right = frozenset(n for n, name in enumerate(model.encodings) if decode_as(body, name) == text)
            utf8 = NOT_UTF8 if errors > MOST_UTF8_ERRORS_PER_CHARACTER * characters else DAMAGED_UTF8
            trials.append(Trial(body, utf8, right))
    return trials


def measure(model: Model, tuning: Tuning, trials: Sequence[Trial]) -> tuple[float, int]:
    """The mean loss in bits, and the count of wrong answers."""
    rank = kernel_engine(model, tuning).rank
    loss = wrong = 0.0
    for body, utf8, right in trials:
        answers = rank(body, NO_HINTS, utf8)[0]
        odds = [(2 ** (-cost / BIT), encoding in right) for cost, encoding, _, _ in answers]
        chance = sum(each for each, is_right in odds if is_right) / sum(each for each, _ in odds)
        loss += FINALIST_LOSS * len(answers) - math.log2(max(chance, 2**-MAX_LOSS))
        wrong += not odds[0][1]
    return loss / len(trials), int(wrong)


def fit(model: Model, tuning: Tuning, trials: Sequence[Trial]) -> Tuning:
    lowest, _ = measure(model, tuning, trials)
    for name in FITTED * 2:
        for direction in (1, -1):
            while True:
                value = getattr(tuning, name)
                moved = tuning._replace(**{name: value + direction * max(2, value // 8 * 2)})
                if not 0 < getattr(moved, name) <= 2 * getattr(TUNING, name):
                    break
                loss, _ = measure(model, moved, trials)
                if loss > lowest * (1 - MIN_GAIN):
                    break
                lowest, tuning = loss, moved
    return tuning


def main() -> None:
    argparse.ArgumentParser(prog="python -m training.fit", description=__doc__).parse_args()
    model = load_model()
    trials = make_trials(model, read_table(SHIPPED_TABLE))
    fitted = fit(model, TUNING, trials)
    for title, tuning in (("in tuning.py", TUNING), ("fitted", fitted)):
        loss, wrong = measure(model, tuning, trials)
        print(f"{title}: {loss:.4f} bits a case, {wrong} wrong of {len(trials):,}")
    for name in FITTED:
        print(f"{name}: {getattr(TUNING, name)} -> {getattr(fitted, name)}")


if __name__ == "__main__":
    main()
