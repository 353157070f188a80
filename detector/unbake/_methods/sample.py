"""Draws a sample of words from a body. Only words with non-ASCII bytes are evidence.

The sample's size is counted in non-ASCII bytes. Each byte value has a credit that its words use up. So after
a few French words with "é", further ones are skipped, and the sample reaches the page's one "œ".
"""

import re
from collections.abc import Container
from typing import NamedTuple

from unbake._methods.coding_scheme import NON_ASCII
from unbake._methods.references import PLACEHOLDER, letter_at, letter_before
from unbake._methods.tuning import Tuning
from unbake._methods.word_costs import MAX_WORD

MAX_RUN = 256  # bytes read of a run, before its repeats are dropped
MAX_LEAD_IN = 16  # bytes kept before the wanted byte, when it lies deep inside a long run
MAX_REFERENCE_LEAD_IN = 96  # bytes of references before it: about a dozen letters
TAG_LOOK_BACK = 256  # bytes: nearly every tag is shorter

# The trail byte of a CJK character can be ASCII punctuation.
_RUN_END = re.compile(rb"(?<![\x80-\xff])[^0-9A-Za-z\x80-\xff]|[^0-9@-~\x80-\xff]")
_WORD_BYTES = frozenset(byte for byte in range(256) if byte >= 0x80 or bytes([byte]).isalnum())
_SPACED_DIGIT = re.compile(rb" [0-9]")
_HIDDEN_START = re.compile(rb"<(?:!--|script|style)", re.IGNORECASE)
_HIDDEN_ENDS = {
    b"<!--": re.compile(rb"-->"),
    b"<script": re.compile(rb"</script", re.IGNORECASE),
    b"<style": re.compile(rb"</style", re.IGNORECASE),
}


class Word(NamedTuple):
    data: bytes
    start: int
    end: int
    in_markup: bool
    cut: bool  # by the end of the body, or by MAX_WORD
    beside_number: bool  # only a space lies between it and a digit
    references: tuple[int, ...]  # the letter for each PLACEHOLDER in `data`


def _is_word_byte(body: bytes, index: int) -> bool:
    return body[index] in _WORD_BYTES or (
        index > 0 and body[index - 1] >= 0x80 and 0x40 <= body[index] <= 0x7E
    )


def _copy_word(body: bytes, position: int, end: int) -> tuple[bytes, tuple[int, ...]]:
    """The word's bytes and the letters of its references. Ruled lines and padding are shortened."""
    kept, references = bytearray(), []
    while position < end:
        if len(kept) >= 4 and kept[-4:-2] == kept[-2:] == body[position : min(end, position + 2)]:
            position += 2  # dropping bytes in pairs keeps CJK characters whole
        elif letter := letter_at(body, position):
            kept.append(PLACEHOLDER)
            references.append(letter[0])
            position += letter[1]
        else:
            kept.append(body[position])
            position += 1
    return bytes(kept), tuple(references)


def _run_end(body: bytes, position: int) -> int:
    found = _RUN_END.search(body, position)
    return found.start() if found else len(body)


class Sample:
    def __init__(self, body: bytes, tuning: Tuning) -> None:
        self.words: list[Word] = []
        self.seen: set[int] = set()  # the non-ASCII byte values in the words
        self.size = 0  # their count of non-ASCII bytes
        self.body = body
        self._tuning = tuning
        self._lone: set[int] = set()  # the byte values that have stood alone
        self._position = 0
        self._markup_position = 0  # every comment, script and style before this has been passed
        self._hidden_end = 0

    @property
    def full(self) -> bool:
        return self.size >= self._tuning.sample_bytes

    @property
    def complete(self) -> bool:
        """A longer body would give the same words."""
        return self.full and self._position + MAX_RUN < len(self.body)

    def fill(self) -> None:
        tuning = self._tuning
        credit = dict.fromkeys(range(0x80, 0x100), tuning.byte_credit)
        markup_size = 0
        while not self.full and (found := self._next_word(credit)):
            trigger, word = found
            if word.in_markup and markup_size >= tuning.markup_bytes:
                self._position = max(self._position, self._hidden_end)
                continue
            size_before = self.size
            charge = tuning.markup_charge if word.in_markup else tuning.text_charge
            if not self._add(word):
                charge = tuning.repeat_charge
            if word.in_markup:
                markup_size += self.size - size_before
            for byte in {trigger, *word.data} & credit.keys():
                credit[byte] -= charge
                if credit[byte] <= 0:
                    del credit[byte]

    def look_ahead(self, wanted: set[int]) -> None:
        """Add words from the rest of the body that hold the wanted byte values."""
        for _ in range(self._tuning.look_ahead_words):
            if not (wanted and (found := self._next_word(wanted))):
                break
            trigger, word = found
            self._add(word)
            wanted = wanted - {trigger, *word.data}

    def by_weight(self) -> list[Word]:
        return sorted(self.words, key=lambda word: word.in_markup)

    def _continues_alphabet(self, word: Word) -> bool:
        """Whether the word goes on a list such as "a b c d", which looks right in any encoding."""
        if len(word.data) > 1:
            return False
        self._lone.add(byte := word.data[0])
        return {byte - 1, byte - 2} <= self._lone

    def _add(self, word: Word) -> bool:
        if self._continues_alphabet(word) or any(word.data == other.data for other in self.words):
            return False
        high_bytes = [byte for byte in word.data if byte >= 0x80]
        self.words.append(word)
        self.seen.update(high_bytes)
        self.size += len(high_bytes)
        return True

    def _next_word(self, wanted: Container[int]) -> tuple[int, Word] | None:
        body = self.body
        offsets = (match.start() for match in NON_ASCII.finditer(body, self._position))
        hit = next((offset for offset in offsets if body[offset] in wanted), None)
        if hit is None:
            return None
        start, end = self._run_start(hit), _run_end(body, hit)
        while hit - start < MAX_REFERENCE_LEAD_IN and (letter := letter_before(body, self._position, start)):
            start = self._run_start(start - letter[1])
        while end - start < MAX_RUN and (letter := letter_at(body, end)):
            end = _run_end(body, end + letter[1])
        self._position = end
        data, references = _copy_word(body, start, min(end, start + MAX_RUN))
        cut = end == len(body) or end - start > MAX_RUN or len(data) > MAX_WORD
        before, after = body[max(0, start - 2) : start], body[end : end + 2]
        beside_number = bool(_SPACED_DIGIT.fullmatch(before[::-1]) or _SPACED_DIGIT.fullmatch(after))
        word = Word(data[:MAX_WORD], start, end, self._in_markup(hit), cut, beside_number, references)
        return body[hit], word

    def _run_start(self, position: int) -> int:
        start = position
        while start > self._position and _is_word_byte(self.body, start - 1):
            start -= 1
        if position - start > 2 * MAX_LEAD_IN:
            start += (position - start - MAX_LEAD_IN) // 2 * 2
        return start

    def _in_markup(self, offset: int) -> bool:
        """Whether this is in a comment, script, style or tag. It only sets a weight, so it may be rough."""
        body = self.body
        while opening := _HIDDEN_START.search(body, self._markup_position, offset):
            closing = _HIDDEN_ENDS[opening[0].lower()].search(body, opening.end())
            self._markup_position = self._hidden_end = closing.end() if closing else len(body)
        if offset < self._hidden_end:
            return True
        self._markup_position = offset
        bracket = body.rfind(b"<", max(0, offset - TAG_LOOK_BACK), offset)
        return bracket >= 0 and body[bracket + 1 : bracket + 2].isalpha() and b">" not in body[bracket:offset]
