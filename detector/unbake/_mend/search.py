"""The search: undo each plausible misreading, and keep what the model finds far cheaper than the text.

A misreading pays for its rarity once, on a passage that shows it clearly. From then on it is known to have
happened to the page, and `undoing` offers it to every run of text for little.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from math import log2
from typing import NamedTuple

from unbake._detection.result import Detection
from unbake._encodings.table import ENCODINGS
from unbake._mend import costs, suspects
from unbake._mend.costs import Costs
from unbake._mend.page import BLOCK, WORD, Page
from unbake._mend.readings import (
    MISREADERS,
    Reading,
    as_utf8,
    bytes_of,
    is_broken,
    misreaders_of,
    reader_of,
    resolved,
)
from unbake._mend.suspects import Draw, Effort
from unbake._methods.model import BIT

MAX_READINGS = 8  # on one page
RIVALS = 2  # legacy encodings that are priced, of those that the detector finds for some bytes
MAX_ALPHABET = 400  # bytes: no longer word is one
CONTEXT_WORDS = 12
CHANCE_UTF8 = 8  # bytes of nonsense hold less than one continuation byte of valid UTF-8
TINY = 1e-9  # in place of a chance of 0
FIT = 1.5  # times a fair cost: the most that a reading's text may cost, where nothing else vouches for it

AGAIN = 4 * BIT  # a known reading, on another run
AGAIN_LEGACY = 12 * BIT  # more than Italian è gains as Russian и, for one
AGAIN_EVERYWHERE = -2 * BIT  # the same, where it explains the page as a whole
MAX_DOUBT = 8 * BIT  # the most that the detector can hold against its second choice
CONTEXT_LIMIT = 16 * BIT  # the most that ASCII words can count against a language

# The commonest misreaders of UTF-8 are tried even where they explain only some characters of a word.
_MISREAD_IN_PART = ("windows-1252", "windows-1251", "GBK")
_ASCII_WORD = re.compile(r"(?<![^ ])[A-Za-z]{2,20}(?![^ ,.!?])")
_LETTER = re.compile(r"[^\W\0-\xbf]")
# Initials, and the bare letters of Korean chat: sound, though they follow no spelling.
_SHORTHAND = re.compile("[А-ЯΑ-Ω]{2,4}|[ㄱ-ㅣ_^~]+")
_DOS_DRAWING = re.compile(rb"\xc4\xc4|\xcd\xcd|[\xc0\xc3]\xc4|\xb0\xb1|\xb1\xb2|\xb2\xb1")

Detect = Callable[[bytes], Detection]


class Faults(NamedTuple):
    """What has happened to a page."""

    readings: dict[Reading, int]  # with what each costs a run that takes it
    languages: set[int]  # of its text, sound and mended
    has_art: bool


class _Finding(NamedTuple):
    gain: int  # over the text as it stands, less the reading's rarity
    reading: Reading
    written: str


def find_faults(page: Page, detect: Detect, effort: Effort = suspects.THOROUGH) -> Faults | None:
    return _Search(page, detect, effort).run()


class _Search:
    def __init__(self, page: Page, detect: Detect, effort: Effort) -> None:
        self._page, self._detect, self._effort = page, detect, effort
        self._known: dict[Reading, int] = {}
        self._languages: set[int] = set()
        self._has_art = self._is_past_start = False
        self._sound_words: list[str] = []

    def run(self) -> Faults | None:
        seen: set[str] = set()
        for text in self._page.blocks():
            draws, language = suspects.draw(text, self._effort, seen, references=self._page.references)
            if draws:
                self._languages.add(language)
                self._sound_words += [text[each.start : each.end] for each in draws if not each.is_odd]
                self._try_suspects(text, draws)
        if not self._known or self._is_second_guess():
            return None
        return Faults(self._known, self._languages, self._has_art)

    def _try_suspects(self, text: str, draws: list[Draw]) -> None:
        failures = 0
        # A long page may be odd all through, so its later blocks get one chance each.
        chances = 1 if self._is_past_start else self._effort.failures
        self._is_past_start = True
        odd = [each for each in draws if each.is_odd]
        for place, suspect in enumerate(odd):
            if not (suspect.is_glaring or self._may_add_up(text[suspect.start : suspect.end], odd, failures)):
                continue
            if failures >= chances or len(self._known) >= MAX_READINGS:
                return
            word = self._page.bytes_of(text[suspect.start : suspect.end])
            passage = suspects.passage(text, suspect)
            if self._is_explained([self._page.bytes_of(passage)]):
                continue
            words = self._words_like(word, passage)
            if not words or self._is_explained(words):
                continue
            context = _context(passage)
            finding = self._best(words, context)
            if place == 0 and not self._known and (finding or len(odd) > 1):
                # Each line may say too little, as with Hungarian õ for ő, where all of them together do not.
                drawn = " ".join(text[each.start : each.end] for each in draws)
                everything = list(dict.fromkeys(words + self._words_like(word, drawn)))
                overall = finding if everything == words else self._best(everything, context)
                if overall and (not finding or overall.written.startswith(finding.written)):
                    self._learn(overall, is_everywhere=not self._would_spoil(overall.reading))
                    continue
            if not finding and suspect.is_glaring:
                finding = self._best_for_part(words, context, word)
            failures += not self._learn(finding)

    def _may_add_up(self, word: str, odd: list[Draw], failures: int) -> bool:
        """A word that is only a little odd is worth one search, if it is Western or has company."""
        return not failures and (len(odd) > 1 or bytes_of(word, "windows-1252") is not None)

    def _best_for_part(self, words: list[bytes], context: Costs, suspect: bytes) -> _Finding | None:
        """For a line that is sound in part: its words of UTF-8, its odd words, or the suspect alone."""
        if len(words) == 1:
            return None
        odd = [word for word in words if costs.excess(self._page.shown(word), context) > 0]
        pasted = [] if self._page.is_utf8 or is_broken(suspect) else [w for w in words if not is_broken(w)]
        for part in dict.fromkeys(map(tuple, (pasted, odd, [word for word in odd if suspect in word]))):
            if 0 < len(part) < len(words) and (finding := self._best(list(part), context, is_part=True)):
                return finding
        return None

    def _best(self, words: list[bytes], context: Costs, *, is_part: bool = False) -> _Finding | None:
        """The reading of these words that gains most, if any pays for itself."""
        data = b" ".join(words) + b" "
        text = self._page.shown(data)
        share = costs.priced_share(text)
        shown = costs.plain(text, share)
        as_it_stands = costs.cost(shown, context)
        is_damaged = costs.is_damaged(text)
        best = None
        prices: dict[str, int] = {}
        for reading, written, surcharge in self._readings(data, text, as_it_stands - costs.fair_cost(shown)):
            mended = costs.plain(reading.innermost(written), share)
            if mended not in prices:
                prices[mended] = costs.cost(mended, context)
            rarity = reading.rarity(self._page.encoding, is_art=costs.has_art(mended)) + surcharge
            charge = prices[mended] + self._known.get(reading, rarity) + is_part * reading.change_cost
            if charge >= as_it_stands:
                continue
            if not (reading.is_utf8 or costs.has_art(written)) and _changes_a_pattern(text, written):
                continue
            gain = min(as_it_stands, costs.noise_cost(shown, as_utf8=reading.is_utf8)) - charge
            is_whole_utf8 = reading.is_utf8 and reading.undo(data, text) is not None
            is_usual = reading.read_as in (None, "windows-1252")
            is_vouched_for = is_damaged or (is_whole_utf8 and (is_usual or reading.is_proven_by(written)))
            if gain > (best.gain if best else 0) and (
                is_vouched_for or _is_language(mended, prices[mended], reading, shown)
            ):
                best = _Finding(gain, reading, written)
        return best

    def _readings(self, data: bytes, text: str, excess: int) -> Iterator[tuple[Reading, str, int]]:
        """The readings worth pricing for a text that costs `excess` over fair, with texts and surcharges."""
        tried = set()
        for read_as, references, misread in self._sources(data, text):
            if misread and misread in tried:
                continue
            tried.add(misread)
            surcharges = {}
            if read_as is None or read_as in _MISREAD_IN_PART or (misread and as_utf8(misread)):
                surcharges["UTF-8"] = 0
            # Only text that was read as a sibling of its own code page can look fair for the most part.
            if misread and (read_as in (None, "windows-1252") or excess > BIT * MISREADERS[read_as or ""]):
                if read_as is None and self._page.is_utf8:
                    surcharges["windows-1252"] = MAX_DOUBT // 2
                if _DOS_DRAWING.search(misread):
                    surcharges["IBM437"] = -1  # the first of the code pages that draw alike
                for name, doubt in self._legacy_encodings(misread):
                    surcharges[name] = min(doubt, surcharges.get(name, doubt))
            for name, surcharge in surcharges.items():
                reading = Reading(name, read_as, references)
                written = reading.undo_in_part(data, text, self._page.encoding)
                if written is not None and written != text and name != read_as:
                    yield reading, written, surcharge

    def _sources(self, data: bytes, text: str) -> Iterator[tuple[str | None, bool, bytes | None]]:
        """Each way back to bytes: the misreader, whether by references, and the bytes if there are any."""
        page = self._page
        if not data.isascii():
            if not page.is_utf8 or is_broken(data):
                yield None, False, data
            if not page.is_utf8 and any(not (each.isascii() or is_broken(each)) for each in data.split()):
                return  # bytes that are UTF-8 as they stand need no more explaining
            for name in dict.fromkeys([*misreaders_of(text), *_MISREAD_IN_PART]):
                if name != page.encoding:
                    yield name, False, bytes_of(text, name)
        if page.references and (unescaped := resolved(text, spaces=False)) != text:
            yield "windows-1252", True, bytes_of(unescaped, "windows-1252")

    def _legacy_encodings(self, data: bytes) -> list[tuple[str, int]]:
        """The detector's likeliest, with its doubt of each, which takes in the caller's hints."""
        # The line end says that the last character is whole.
        chances = [
            (name, chance)
            for name, chance in self._detect(data + b"\n").candidates
            if name and ENCODINGS[name].family in ("single-byte", "multi-byte")
        ][:RIVALS]
        return [
            (name, min(MAX_DOUBT, round(BIT * log2((chances[0][1] + TINY) / (chance + TINY)))))
            for name, chance in chances
        ]

    def _would_spoil(self, reading: Reading) -> bool:
        """Whether the page has a fair word that the reading would change, or cannot explain."""
        words = [word for word in self._sound_words if _LETTER.search(word)]
        data = self._page.bytes_of(" ".join(words))
        return reading.undo(data, text := self._page.shown(data)) != text

    def _learn(self, finding: _Finding | None, *, is_everywhere: bool = False) -> bool:
        if finding is None or finding.reading in self._known:
            return False
        is_telling = finding.reading.is_utf8 or costs.has_art(finding.written)
        cost = AGAIN_EVERYWHERE if is_everywhere else AGAIN if is_telling else AGAIN_LEGACY
        self._known[finding.reading] = AGAIN if self._page.is_utf8 and not finding.reading.read_as else cost
        self._languages.add(costs.language_of(finding.written))
        self._has_art |= costs.has_art(finding.written)
        return True

    def _is_explained(self, words: list[bytes]) -> bool:
        """Whether a known reading makes the words fair."""
        if not self._known:
            return False
        data = b" ".join(words)
        text = self._page.shown(data)
        return any(
            reading.is_proven_by(written) or costs.excess(written, costs.web_priors()) <= 0
            for reading in self._known
            if (written := reading.undo(data, text)) and written != text
        )

    def _is_second_guess(self) -> bool:
        """Whether we would only trade the page's encoding for another, which is the detector's business."""
        page = self._page
        reading, *others = self._known
        if others or reading.read_as or reading.is_utf8 or page.is_utf8:
            return False
        sound = page.bytes_of(" ".join(self._sound_words))
        is_same = reader_of(reading.written_in)(sound) == page.shown(sound)
        return is_same and not costs.is_damaged(page.shown(page.body[:BLOCK]))

    def _words_like(self, suspect: bytes, text: str) -> list[bytes]:
        """The distinct words that one reading could change along with the suspect."""
        page = self._page
        words = list(dict.fromkeys(word.rstrip(b" ") for word in WORD.findall(page.bytes_of(text))))
        words = [word for word in words if page.is_open(word) and not page.is_cut(word)]
        if page.is_utf8:
            is_suspect_broken = is_broken(suspect)
            words = [word for word in words if is_broken(word) == is_suspect_broken]
        return [word for word in words if self._is_evidence(word)]

    def _is_evidence(self, word: bytes) -> bool:
        """A table of characters, or an alphabet, reads as well in one encoding as in another."""
        if len(word) > MAX_ALPHABET:
            return True
        text = resolved(self._page.shown(word), spaces=True)
        if len(text) == 1:
            return costs.is_damaged(text) or not (self._page.is_utf8 or word.isascii() or is_broken(word))
        if _SHORTHAND.fullmatch(text):
            return False
        if len(text) < 4 or ord(text[2]) - ord(text[1]) != 1:
            return True
        return 2 * sum(ord(second) - ord(first) == 1 for first, second in pairwise(text)) <= len(text)


def _changes_a_pattern(text: str, written: str) -> bool:
    """Whether the words that change are art, before or after."""
    before, after = text.split(" "), written.split(" ")
    kept = set(before) & set(after)
    return any(
        costs.is_pattern(" ".join(each for each in side if each not in kept)) for side in (before, after)
    )


def _is_language(text: str, cost: int, reading: Reading, before: str) -> bool:
    """Whether a reading gives words or a drawing, and not just other symbols or other nonsense."""
    is_far_fetched = reading.is_utf8 and reading.read_as not in (None, *_MISREAD_IN_PART)
    if cost > (1 if is_far_fetched else FIT) * costs.fair_cost(text):
        return False
    if reading.is_utf8:  # perhaps in part, as any long nonsense is here and there
        high = len(before) - len(before.encode("ascii", "ignore"))
        return CHANCE_UTF8 * (len(before) - len(text)) >= high - 1
    return any(map(_LETTER.match, set(text) - set(before))) or costs.has_art(text)


def _context(passage: str) -> Costs:
    """What a passage's ASCII words, which every reading leaves alone, say of its language."""
    if not (words := _ASCII_WORD.findall(passage)[:CONTEXT_WORDS]):
        return costs.web_priors()
    behind = costs.relative(costs.language_costs(" ".join(words))[0])
    pairs = zip(costs.web_priors(), behind, strict=True)
    return costs.relative([prior + min(each, CONTEXT_LIMIT) for prior, each in pairs])
