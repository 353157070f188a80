"""Finds the few places in a text that are worth a search, so that a sound page is cleared quickly.

Garbled text brings characters that the rest of its page does not use. So one word is sampled for each
character, and the language model says which of those words are odd.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse, pairwise
from operator import add
from typing import NamedTuple

from unbake._detection.confidence import PLAUSIBLE_LETTER
from unbake._mend import costs
from unbake._mend.escapes import ESCAPE, character_of, has_escapes, unescaped
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT, UTF8, load_model
from unbake._methods.tuning import TUNING

VERY_ODD = 18 * BIT  # over the cost of a typical word
LONGEST_WORD = 1200  # characters of text without spaces; divisible by each length of a UTF-8 character
WORD_REACH = 12  # characters on each side of the one for which a word is sampled
PASSAGE_REACH = 60  # characters on each side of a suspect that are searched with it

_ASCII_RUN = re.compile(r"[\0-\x7f]+")
# Not the small letters of large alphabets, nor CJK: there are too many of them to sample a word for each.
_COMMON = "а-яά-ώא-תء-يก-๎\u0900-\u0dff\u1ea0-\u1ef9\u3000-\u30ff\u4e00-\ud7a3\uff01-\uff5e"
_UNCOMMON = re.compile(f"[^{_COMMON}]")
_IDEOGRAPH = re.compile("[\u4e00-\ud7a3]")
_MIXED_SCRIPTS = re.compile("[а-яά-ώא-תء-ي](?<=[a-z]{2}.)")  # cafй
_WORD_PART = re.compile(r"(?:[^\0-/:-?]|&#?\w{2,8};|(?!))*+", re.ASCII)
_WORD_PART_BACKWARDS = re.compile(r"(?:[^\0-/:-?]|;\w{2,8}#?&|(?!))*+", re.ASCII)
# Faults that can be too short to cost much.
_PLAINLY_ODD = re.compile(
    "[\x80-\x9f\ud800-\uf8ff\ufffd]"  # bad bytes and controls
    "|[ÂÃ][\xa0-\xbf]|ÄÄ|ÍÍ"  # UTF-8 and DOS lines as Latin-1
    "|[A-Za-z]¹[a-z]|^³[A-Za-z]"  # Mac mail
    "|^(?=.*[a-z])(?:[A-Za-z]*+[\u4e00-\ud7a3\uff61-\uff9f]{1,2}(?![^A-Za-z])|(?!))++[A-Za-z]*$"  # T眉r
)
_BREAKS = "\n\r<>"
_BREAK = re.compile(f"[{_BREAKS}]")
_LONGEST_REFERENCE = 8  # characters, of those that stand for a byte


class Effort(NamedTuple):
    words: int
    spread: int  # of those, from places far apart, for faults that bring no new character
    odd: int  # how much more than a typical word one must cost to be searched
    failures: int  # how many searches may find nothing before the less odd words are skipped


# 40 words hold the capitals, accents and symbols of a page in two languages.
THOROUGH = Effort(words=40, spread=4, odd=5 * BIT, failures=3)
QUICK = Effort(words=5, spread=2, odd=VERY_ODD, failures=1)


class Word(NamedTuple):
    excess: int  # its cost over that of a typical word
    start: int
    end: int
    text: str
    is_odd: bool
    is_very_odd: bool  # enough to pay for a misreading with no help from other words


def fits_its_language(text: str, tag: str) -> bool:
    """Whether every word with a non-ASCII character could be one of this language. One kernel call tells."""
    words = " ".join(filterfalse(str.isascii, set(unescaped(text, keep_nbsp=True).split())))
    language = load_model().languages.index(tag)
    letter_cost = round(PLAUSIBLE_LETTER * load_model().letter_costs[language])
    misfit = load_engine().misfit(words.encode(), UTF8, language, letter_cost)
    # `misfit` subtracts a credit for sound words. Add it back, or they would hide one garbled post.
    credit = TUNING.misfit_credit * (len(words) - len(words.encode("ascii", "ignore")))
    return misfit + credit < TUNING.misfit_word_limit and "\ufffd" not in words


def sample_words(text: str, effort: Effort, seen: set[str], *, escapes: bool) -> tuple[list[Word], int]:
    """Words that stand for the text, oddest first, and their language. `seen` gains their characters."""
    spans: dict[str, tuple[int, int]] = {}
    reach = WORD_REACH * (_LONGEST_REFERENCE if escapes and has_escapes(text) else 1)
    for place in _places(text, effort, seen, escapes):
        before = _WORD_PART_BACKWARDS.match(text[max(0, place - reach) : place][::-1])
        after = _WORD_PART.match(text, place, place + reach)
        assert before and after
        start, end = place - before.end(), after.end()
        word = costs.normalized(text[start:end])[: 2 * WORD_REACH]
        seen.update(word)
        spans.setdefault(word, (start, end))
        if len(spans) >= effort.words:
            break
    if not spans:
        return [], 0
    priced = [costs.language_costs(word) for word in spans]
    totals = list(map(add, map(sum, zip(*(each for each, _ in priced), strict=True)), costs.web_priors()))
    language = totals.index(min(totals))
    sample = []
    for (word, span), (each, shared) in zip(spans.items(), priced, strict=True):
        excess = each[language] + shared - costs.typical_cost(word)
        oddness = VERY_ODD + 1 if _PLAINLY_ODD.search(word) else excess
        sample.append(Word(excess, *span, text[slice(*span)], oddness > effort.odd, oddness > VERY_ODD))
    return sorted(sample, reverse=True), language


def passage(text: str, suspect: Word) -> str:
    """Words around a suspect, from its own line and its own side of any tag."""
    line_start = max(text.rfind(each, 0, suspect.start) for each in _BREAKS) + 1
    line_break = _BREAK.search(text, suspect.end)
    line_end = line_break.start() if line_break else len(text)
    reach = PASSAGE_REACH * (3 if has_escapes(suspect.text) else 1)
    start = text.rfind(" ", line_start, max(line_start, suspect.start - reach)) + 1
    end = text.find(" ", suspect.end + reach, line_end)
    words = text[max(start, line_start) : end if end >= 0 else line_end].split(" ")
    return " ".join(word[:LONGEST_WORD] for word in words)


def _places(text: str, effort: Effort, seen: set[str], escapes: bool) -> Iterator[int]:
    """Where to sample words. `seen` grows meanwhile, with the characters of the words sampled so far."""
    if not text.isascii():
        high = _ASCII_RUN.sub("", text)
        if mixed := _MIXED_SCRIPTS.search(text):
            yield mixed.start()
        for step in range(effort.spread):
            share = (step + 0.5) / effort.spread
            character = high[int(share * len(high))]
            place = text.find(character, int(share * len(text)))
            yield place if place >= 0 else text.rfind(character)
        if _IDEOGRAPH.search(high):
            rare = sorted(_odd_ideographs().findall(text), key=len)
            yield from (text.rfind(each) for each in dict.fromkeys(rare[-effort.spread :] + rare[:1]))
        # Start from the end, since what visitors add comes after the site's own text.
        for character in dict.fromkeys(reversed(_UNCOMMON.findall(high))):
            if character not in seen:
                yield text.rfind(character)
    if escapes and has_escapes(text):
        for reference in dict.fromkeys(ESCAPE.findall(text)):
            character = character_of(reference)
            if character not in seen and len(character) == 1 and "\xa0" < character <= "\xff":
                yield text.rfind(reference)


@cache
def _odd_ideographs() -> re.Pattern[str]:
    """Several in a row that no language has among its commonest, or one inside a Latin word."""
    common = set("".join(load_model().commonest.values()))
    edges = [0x4DFF, *sorted(ord(each) for each in common if "\u4e00" <= each <= "\ud7a3"), 0xD7A4]
    gaps = (f"{chr(low + 1)}-{chr(high - 1)}" for low, high in pairwise(edges) if high - low > 1)
    rare = f"[{''.join(gaps)}]"
    return re.compile(rf"{rare}(?:(?: ?{rare}){{3,11}}|(?<=[A-Za-z].)[a-z])")
