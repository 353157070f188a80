"""The search: undo each plausible misreading, and keep what the model finds far cheaper than the text.

A misreading pays for its rarity once, on a passage that shows it clearly. After that it is known to have
happened to this page, and any run of text may take it for little.
"""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from operator import add
from typing import NamedTuple

from unbake._detection.result import Detection
from unbake._encodings.decoders import browser_codec, decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.model import BIT
from unbake._text.mend import costs, suspects
from unbake._text.mend.costs import Costs
from unbake._text.mend.readings import (
    MISREADERS,
    REFERENCES_AS_BYTES,
    Reading,
    as_utf8,
    bytes_of,
    least_rarity,
    resolved,
)

BLOCK = 1 << 16  # bytes looked over at a time, so that no call into C holds the interpreter for long
MAX_READINGS = 8  # on one page
MAX_FAILURES = 4  # searches in a block that find nothing: the suspects after them are less odd still
RIVALS = 2  # legacy encodings that are priced, of those that the detector finds for some bytes
PRICED = 160  # characters of a passage that are priced
GLANCED = 14  # characters at each end of a run, which settle most runs once the page's readings are known
CAREFUL_WORDS = 24  # a page's first runs are read word by word, however they look at a glance
SURE_UTF8 = 4  # bytes saved by reading a run as UTF-8, which chance does not give on a page that has some

FIT = 1.25
LEAST_LETTER = 2 * BIT  # sound text seldom costs less for each character, which bounds what a reading gains
PART_OF_A_LINE = 8 * BIT  # a legacy misreading seldom stops in the middle of a line,
PART_OF_A_LINE_UTF8 = 3 * BIT  # though UTF-8 is pasted anywhere
AGAIN = 4 * BIT  # a known reading, on another run
AGAIN_EVERYWHERE = -2 * BIT  # the same, where it explains the page as a whole
RUNNER_UP = 3 * BIT  # an encoding that the detector, which has the caller's hints, did not put first
OTHER_LANGUAGE = 4 * BIT  # one that the page has not shown so far
CONTEXT_LIMIT = 16 * BIT  # the most that ASCII words can count against a language

# The bytes that part words are the second byte of a character in no encoding.
_WORD = re.compile(rb"((?:[^\0-/:-?]|&#?\w{2,8};)++[ ?]*+)")
_BLOCK_END = re.compile(rb"[\0- <>]")
_ASCII_WORD = re.compile(r"(?<![^ ])[A-Za-z]{2,20}(?![^ ,.!?])")
_DRAWN_LINE = re.compile(rb"[\xb0-\xb2\xc4\xcd\xdb\xdc\xdf]{2}|[\xc0\xc3]\xc4")
_ADDRESS = re.compile(rb"((?:[A-Za-z]{2,8}://|www\.)[^\0- ]*)")

Detect = Callable[[bytes], Detection]


class Finding(NamedTuple):
    gain: int  # over the text as it stands, less the reading's rarity
    reading: Reading
    written: str


class Search:
    """Finds the misreadings of one page, and undoes them."""

    def __init__(self, body: bytes, encoding: str, detect: Detect, *, references: bool) -> None:
        self.known: dict[Reading, int] = {}  # with what each costs a run that takes it
        self._body, self._encoding, self._detect, self._references = body, encoding, detect, references
        row = ENCODINGS[encoding]
        self._codec = browser_codec(encoding) if row.family == "single-byte" else codecs.lookup(row.codec)
        self._languages: set[int] = set()
        self._careful_words = CAREFUL_WORDS
        self._last: Reading | None = None
        self._apart = costs.APART
        self._sound_words: list[bytes] = []

    # Finding the page's misreadings

    def look_over(self, most_draws: int = suspects.MAX_DRAWS) -> bool:
        """Whether the page has any."""
        for block in _blocks(self._body):
            if len(self.known) < MAX_READINGS and (
                not block.isascii() or (self._references and b"&" in block)
            ):
                self._look_over(self._codec.decode(block, "surrogateescape")[0], most_draws)
        return bool(self.known)

    def _look_over(self, text: str, most_draws: int) -> None:
        draws, language = suspects.draw(text, references=self._references, most=most_draws)
        odd = [each for each in draws if each.excess > 0]
        if draws:
            self._languages.add(language)
        if odd and self._encoding != "UTF-8":
            self._sound_words += [
                self._bytes(text[each.start : each.end]) for each in draws if each.excess <= 0
            ]
        failures = 0
        for suspect in odd:
            if failures >= MAX_FAILURES or len(self.known) >= MAX_READINGS:
                break
            word = text[suspect.start : suspect.end]
            passage = suspects.passage(text, suspect)
            words = self._words_of(passage)
            if not words or self._is_explained(words):
                continue
            context = _context(passage)
            if suspect is odd[0] and not self.known:
                # Each line may say too little, as with Hungarian õ for ő, where all of them together do not.
                others = (each for draw in draws for each in self._words_of(text[draw.start : draw.end]))
                everything = list(dict.fromkeys([*words, *others]))
                if self._learn(self._best(everything, context), AGAIN_EVERYWHERE) and self._is_explained(
                    words
                ):
                    continue
                if everything == words:
                    finding = None
                else:
                    finding = self._best(words, context)
            else:
                finding = self._best(words, context)
            if not finding and len(words) > 1:
                finding = self._best_for_part(words, context, self._bytes(word))
            failures += not self._learn(finding, AGAIN)

    def _best_for_part(self, words: list[bytes], context: Costs, suspect: bytes) -> Finding | None:
        odd = [word for word in words if self._excess(self._shown(word), context) > 0]
        for part in (odd, [word for word in odd if suspect in word]):
            if 0 < len(part) < len(words):
                if finding := self._best(part, context, is_part=True):
                    return finding
                words = part
        return None

    def _best(self, words: list[bytes], context: Costs, *, is_part: bool = False) -> Finding | None:
        """The reading of these words that gains most, if any pays for itself."""
        data = b" ".join(words)
        text = self._shown(data)
        whole = costs.plain(text)
        share = min(1, PRICED / len(whole))
        shown = _start(whole, share)
        as_it_stands = costs.cost(shown, context)
        to_beat = {
            is_utf8: min(as_it_stands, costs.noise_cost(shown, as_utf8=is_utf8))
            - is_part * (PART_OF_A_LINE_UTF8 if is_utf8 else PART_OF_A_LINE)
            for is_utf8 in (False, True)
        }
        best = None
        priced = {text: as_it_stands}
        room = to_beat[False] - LEAST_LETTER * len(shown)
        for reading, surcharge in self._readings(data, text, room):
            is_utf8 = reading.written_in == "UTF-8"
            written = reading.undo_in_part(data, text, self._encoding)
            if written is None or self._is_second_guess(reading):
                continue
            if written not in priced:
                priced[written] = costs.cost(_start(costs.plain(written), share), context)
            if (
                not is_utf8
                and "\ufffd" not in text
                and priced[written] > costs.fair_cost(_start(costs.plain(written), share)) * FIT
            ):
                continue
            rarity = self.known.get(reading, reading.rarity(self._encoding) + surcharge)
            gain = to_beat[is_utf8] - priced[written] - rarity
            if gain > (best.gain if best else 0) and written != text:
                best = Finding(gain, reading, written)
        return best

    def _readings(self, data: bytes, text: str, room: int) -> Iterator[tuple[Reading, int]]:
        """The readings worth pricing, each with a surcharge. A legacy one must cost less than `room`."""
        sources: list[tuple[str | None, bool, bytes | None]] = []
        if not data.isascii():
            if self._encoding != "UTF-8" or all(map(self._is_foreign, data.split()[:1])) or "\ufffd" in text:
                sources.append((None, False, data))
            sources += [(name, False, bytes_of(text, name)) for name in MISREADERS if name != self._encoding]
        if self._references and (unescaped := resolved(text, spaces=False)) != text:
            sources.append(("windows-1252", True, bytes_of(unescaped, "windows-1252")))
        tried = set()
        for read_as, references, misread in sources:
            surcharge = REFERENCES_AS_BYTES * references
            if misread in tried:
                continue
            if misread or MISREADERS.get(read_as or "", 0) <= 5:
                yield Reading("UTF-8", read_as, references), surcharge
            if misread is None:
                continue
            tried.add(misread)
            if least_rarity(read_as, self._encoding, is_utf8=False) < room:
                for place, name in enumerate(self._legacy_encodings(misread)):
                    yield Reading(name, read_as, references), surcharge + RUNNER_UP * bool(place)
                if _DRAWN_LINE.search(misread):
                    yield Reading("IBM437", read_as, references), surcharge
                if read_as is None:
                    yield Reading("windows-1252"), RUNNER_UP

    def _is_second_guess(self, reading: Reading) -> bool:
        """Whether it would only trade the page's encoding for another, which is the detector's business."""
        if reading.read_as or self.known or "UTF-8" in (reading.written_in, self._encoding):
            return False
        data = b" ".join(self._sound_words)
        return decode_as(data, reading.written_in) == self._shown(data)

    def _legacy_encodings(self, data: bytes) -> list[str]:
        # The line end says that the last character is whole.
        names = (name for name, _ in self._detect(data + b"\n").candidates)
        return [name for name in names if name and ENCODINGS[name].family in ("single-byte", "multi-byte")][
            :RIVALS
        ]

    def _learn(self, finding: Finding | None, cost: int) -> bool:
        if finding is None or finding.reading in self.known:
            return False
        self.known[finding.reading] = cost
        if costs.has_drawing(finding.written):
            self._apart = costs.APART_IN_ART
        each, _ = costs.language_costs(costs.plain(finding.written[:PRICED]))
        totals = list(map(add, each, costs.web_priors()))
        self._languages.add(totals.index(min(totals)))
        return True

    def _is_explained(self, words: list[bytes]) -> bool:
        data = b" ".join(words)
        text = self._shown(data)
        for reading in self.known:
            written = reading.undo(data, text)
            if written and written != text:
                is_sure = reading.written_in == "UTF-8" and len(text) - len(written) >= SURE_UTF8
                if is_sure or self._excess(written, costs.web_priors()) <= 0:
                    return True
        return False

    def _words_of(self, text: str) -> list[bytes]:
        """The distinct words that a reading could change."""
        words = (word.rstrip(b" ") for word in _WORD.findall(self._bytes(text)))
        return [word for word in dict.fromkeys(words) if self._is_open(word)]

    # Undoing them

    def mend(self, run: bytes) -> str | None:
        """The text of a run as it was written, or None if that is how it stands."""
        text = self._shown(run)
        written = None if self._careful_words > 0 else self._at_a_glance(run, text)
        if written is None:
            written = self._word_by_word(run)
        return None if written == text else written

    def _at_a_glance(self, run: bytes, text: str) -> str | None:
        """The text under the one reading that clearly suits the whole run."""
        options: dict[str, Reading | None] = {text: None}
        is_damaged = "\ufffd" in text
        for reading in self.known:
            is_utf8 = reading.written_in == "UTF-8"
            if reading.read_as is None and self._encoding == "UTF-8" and not is_utf8:
                if not is_damaged and len(run) - len(text) >= SURE_UTF8:
                    continue
                if is_damaged and _has_whole_word(run):
                    return None
            written = reading.undo(run, text)
            if written is None:
                if is_utf8 and reading.undo_in_part(run, text, self._encoding):
                    return None
            elif is_utf8 and written != text and len(written.encode()) - len(written) >= SURE_UTF8:
                return written
            else:
                options.setdefault(written, reading)
        if len(options) == 1:
            return None if is_damaged else text
        if is_damaged:
            del options[text]
        best, least = text, None
        # Runs that follow each other are mostly alike, so the last one's reading is tried first.
        for option, taken in sorted(options.items(), key=lambda pair: pair[1] != self._last):
            ends = costs.plain(_ends(option, len(option) / len(text)))
            cost = costs.cost(ends, self._priors, self._apart)
            if cost <= costs.fair_cost(ends) - costs.FAIR_WORD and not ends.isascii():
                self._last = taken
                return option
            cost += self.known[taken] if taken else 0
            if least is None or cost < least[0]:
                best, least = option, (cost, costs.fair_cost(ends), taken)
        assert least
        self._last = least[2]
        return best if least[0] <= least[1] or b" " not in run else None

    def _word_by_word(self, run: bytes) -> str:
        """The cheapest way through the run, where changing from one reading to another has a cost."""
        pieces = _WORD.split(run)
        # For each reading, the cheapest way that ends in it: its cost, and its words as a linked list.
        ways: dict[Reading | None, tuple[int, _Trail]] = {}
        for place in range(1, len(pieces), 2):
            word = pieces[place]
            if not self._is_open(word):
                continue
            self._careful_words -= 1
            arrivals = {}
            for reading, (cost, written) in self._options(word).items():
                if ways:
                    before, trail = min(
                        (
                            (total + _change_cost(last, reading), trail)
                            for last, (total, trail) in ways.items()
                        ),
                        key=_first,
                    )
                else:
                    before, trail = self.known[reading] if reading else 0, None
                arrivals[reading] = (before + cost, (place, written, trail))
            ways = arrivals
        texts = [piece.decode("latin-1") if piece.isascii() else self._shown(piece) for piece in pieces]
        trail = min(ways.values(), key=_first)[1] if ways else None
        while trail:
            place, texts[place], trail = trail
        return "".join(texts)

    def _options(self, word: bytes) -> dict[Reading | None, tuple[int, str]]:
        if (options := self._word_options.get(word)) is None:
            text = self._shown(word)
            texts: dict[Reading | None, str | None] = {None: text}
            texts |= {reading: reading.undo_in_part(word, text, self._encoding) for reading in self.known}
            share = min(1, PRICED / len(text))
            prices = {
                each: costs.cost(_start(costs.plain(each), share), self._priors, self._apart)
                for each in set(texts.values())
                if each is not None
            }
            options = {reading: (prices[each], each) for reading, each in texts.items() if each is not None}
            self._word_options[word] = options
        return options

    @cached_property
    def _word_options(self) -> dict[bytes, dict[Reading | None, tuple[int, str]]]:
        return {}

    @cached_property
    def _priors(self) -> Costs:
        return [
            0 if language in self._languages else cost + OTHER_LANGUAGE
            for language, cost in enumerate(costs.web_priors())
        ]

    # Both

    def _shown(self, data: bytes) -> str:
        return data.decode(errors="replace") if self._encoding == "UTF-8" else decode_as(data, self._encoding)

    def _bytes(self, text: str) -> bytes:
        try:
            return self._codec.encode(text, "surrogateescape")[0]
        except UnicodeEncodeError:
            return b""

    def _excess(self, text: str, priors: Costs) -> int:
        text = costs.plain(text[:PRICED])
        return costs.cost(text, priors) - costs.fair_cost(text)

    def _is_open(self, word: bytes) -> bool:
        """Whether a reading could change the word. A teaser that was cut inside a character is past help."""
        if word.isascii():
            return self._references and b"&" in word and not resolved(word.decode(), spaces=False).isascii()
        if self._encoding != "UTF-8":
            return True
        try:
            word.rstrip(b" ?").decode()
        except UnicodeDecodeError as error:
            return error.reason != "unexpected end of data" or word[error.start] not in self._utf8_bytes
        return True

    def _is_foreign(self, word: bytes) -> bool:
        return as_utf8(word) is None

    @cached_property
    def _utf8_bytes(self) -> set[int]:
        return set(self._body[:BLOCK].decode(errors="ignore").encode())


_Trail = tuple[int, str, "_Trail"] | None


def _first(pair: tuple[int, _Trail]) -> int:
    return pair[0]


def _change_cost(last: Reading | None, reading: Reading | None) -> int:
    if last == reading:
        return 0
    is_legacy = any(each and each.written_in != "UTF-8" for each in (last, reading))
    return PART_OF_A_LINE if is_legacy else PART_OF_A_LINE_UTF8


def _has_whole_word(run: bytes) -> bool:
    """Whether a run with bad UTF-8 has good UTF-8 too, and more than chance would give it."""
    good = run.decode(errors="ignore")
    high_bytes = len(run) - len(run.decode("ascii", "ignore"))
    return 5 * (len(good.encode()) - len(good)) > high_bytes


def _blocks(body: bytes) -> Iterable[bytes]:
    start = 0
    while start < len(body):
        gap = _BLOCK_END.search(body, start + BLOCK, start + 2 * BLOCK)
        end = gap.start() if gap else start + 2 * BLOCK
        yield body[start:end]
        start = end


def _context(passage: str) -> Costs:
    """What a passage's ASCII words, which every reading leaves alone, say of its language."""
    words = _ASCII_WORD.findall(passage)[:12]
    if not words:
        return costs.web_priors()
    behind = costs.relative(costs.language_costs(" ".join(words))[0])
    totals = [
        prior + min(each, CONTEXT_LIMIT) for prior, each in zip(costs.web_priors(), behind, strict=True)
    ]
    return costs.relative(totals)


def _start(text: str, share: float) -> str:
    """Readings give texts of different lengths, so the same share of each is priced."""
    return text if share == 1 else text[: round(share * len(text))]


_FROM_FIRST = re.compile(r"[A-Za-z]{0,8}[^\0-%'-\x7f]")


def _ends(text: str, scale: float) -> str:
    """The text from its first open word on, and up to its last."""
    size = max(4, round(GLANCED * scale))
    if len(text) <= 2 * size:
        return text
    first, last = _FROM_FIRST.search(text), _FROM_FIRST.search(text[::-1])
    if not (first and last):
        return text[:size]
    start, end = first.start(), len(text) - last.start()
    return (
        text[start:end]
        if end - start <= 2 * size
        else f"{text[start : start + size]} {text[end - size : end]}"
    )
