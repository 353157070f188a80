"""The search: undo each plausible misreading, and keep what the model finds far cheaper than the text.

A misreading pays for its prior once, on a passage that shows it clearly. From then on it is known to have
happened to the page, and `undoing` offers it to every run of text for little.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from math import log2
from typing import NamedTuple

from unbake._detection.comparison import is_utf8
from unbake._detection.result import Detection
from unbake._encodings.table import ENCODINGS
from unbake._mend import costs, suspects
from unbake._mend.costs import Costs
from unbake._mend.escapes import unescaped
from unbake._mend.misreadings import (
    CONTROLS,
    MAC_MAIL,
    MISREADERS,
    Misreading,
    as_utf8,
    bytes_of,
    is_stray,
    misreaders_of,
)
from unbake._mend.page import WORD, Page
from unbake._mend.suspects import Effort, Word
from unbake._methods.model import BIT

MAX_MISREADINGS = 8  # on one page
RIVALS = 2  # legacy encodings that are priced, of those that the detector finds for some bytes
MAX_ALPHABET = 400  # bytes: no longer word is one
CONTEXT_WORDS = 12
CHANCE_UTF8 = 8  # bytes of nonsense hold less than one continuation byte of valid UTF-8
TINY = 1e-9  # in place of a chance of 0
FIT = (
    1.5  # times a typical cost: the most that a misreading's text may cost, where nothing else vouches for it
)

NOISE_PRIOR = 10 * BIT  # few texts are noise
KNOWN = 4 * BIT  # a known misreading, on another run
KNOWN_LEGACY = 12 * BIT  # more than Italian è gains as Russian и, for one
KNOWN_EVERYWHERE = -2 * BIT  # the same, where it explains the page as a whole
MAX_DOUBT = 8 * BIT  # the most that the detector can hold against its second choice
CONTEXT_LIMIT = 16 * BIT  # the most that ASCII words can count against a language

# The commonest misreaders of UTF-8 are tried even where they explain only some characters of a word.
_MISREAD_IN_PART = ("windows-1252", "windows-1251", "GBK")
_ASCII_WORD = re.compile(r"(?<![^ ])[A-Za-z]{2,20}(?![^ ,.!?])")
_LETTER = re.compile(r"[^\W\0-\xbf]")
# These look odd but are sound: initials, the bare letters of Korean chat, and a letter before a closing mark.
_SOUND_ODDITY = re.compile(r"[А-ЯΑ-Ω]{2,4}|[ㄱ-ㅣ_^~]+|[“„«][A-Za-z]*[À-ß][”“»]|[A-Za-z0-9]*[Æ-ß][”“»’…®™]")
_MAC_QUOTES = re.compile(r"[A-Za-z]¹[a-z]|(?<!\S)³[A-Za-z].*²")  # where no footnote or exponent stands
_DOS_DRAWING = re.compile(rb"\xc4\xc4|\xcd\xcd|[\xc0\xc3]\xc4|\xb0\xb1|\xb1\xb2|\xb2\xb1")

Detect = Callable[[bytes], Detection]


class Faults(NamedTuple):
    """What has happened to a page."""

    misreadings: dict[Misreading, int]  # with what each costs a run that takes it
    languages: set[int]  # of its text, sound and mended
    has_art: bool


class _Finding(NamedTuple):
    gain: int  # over the text as it stands, less the misreading's prior
    misreading: Misreading
    written: str


def find_faults(page: Page, detect: Detect, effort: Effort = suspects.THOROUGH) -> Faults | None:
    return _Search(page, detect, effort).run()


class _Search:
    def __init__(self, page: Page, detect: Detect, effort: Effort) -> None:
        self._page, self._detect, self._effort = page, detect, effort
        self._known: dict[Misreading, int] = {}
        self._languages: set[int] = set()
        self._has_art = self._is_past_start = False
        self._sound_words: list[str] = []

    def run(self) -> Faults | None:
        seen: set[str] = set()
        for text in self._page.blocks():
            sample, language = suspects.sample_words(text, self._effort, seen, escapes=self._page.escapes)
            if sample:
                self._languages.add(language)
                self._sound_words += [text[each.start : each.end] for each in sample if not each.is_odd]
                self._try_suspects(text, sample)
        if not self._known:
            return None
        return Faults(self._known, self._languages, self._has_art)

    def _try_suspects(self, text: str, sample: list[Word]) -> None:
        failures = 0
        # A long page may be odd all through, so its later blocks get one chance each.
        attempts = 1 if self._is_past_start else self._effort.failures
        self._is_past_start = True
        odd = [each for each in sample if each.is_odd]
        for place, suspect in enumerate(odd):
            if not (
                suspect.is_very_odd or self._may_add_up(text[suspect.start : suspect.end], odd, failures)
            ):
                continue
            if failures >= attempts or len(self._known) >= MAX_MISREADINGS:
                return
            word = self._page.encode(text[suspect.start : suspect.end])
            passage = suspects.passage(text, suspect)
            if self._is_explained([self._page.encode(passage)]):
                continue
            words = self._words_like(word, passage)
            if not words or self._is_explained(words):
                continue
            context = _context(passage)
            finding = self._best(words, context)
            if place == 0 and not self._known and (finding or len(odd) > 1):
                # Each line may say too little, as with Hungarian õ for ő, where all of them together do not.
                drawn = " ".join(text[each.start : each.end] for each in sample)
                everything = list(dict.fromkeys(words + self._words_like(word, drawn)))
                overall = finding if everything == words else self._best(everything, context)
                if overall and (not finding or overall.written.startswith(finding.written)):
                    self._learn(overall, is_everywhere=not self._would_spoil(overall.misreading))
                    continue
            if not finding and suspect.is_very_odd:
                finding = self._best_for_part(words, context, word)
            failures += not self._learn(finding)

    def _may_add_up(self, word: str, odd: list[Word], failures: int) -> bool:
        """A word that is only a little odd is worth one search, if it is Western or has company."""
        return not failures and (len(odd) > 1 or bytes_of(word, "windows-1252") is not None)

    def _best_for_part(self, words: list[bytes], context: Costs, suspect: bytes) -> _Finding | None:
        """For a line that is sound in part: its words of UTF-8, its odd words, or the suspect alone."""
        if len(words) == 1:
            return None
        odd = [word for word in words if costs.excess(self._page.decode(word), context) > 0]
        pasted = [] if self._page.is_utf8 or not is_utf8(suspect) else [w for w in words if is_utf8(w)]
        for part in dict.fromkeys(map(tuple, (pasted, odd, [word for word in odd if suspect in word]))):
            if 0 < len(part) < len(words) and (finding := self._best(list(part), context, is_part=True)):
                return finding
        return None

    def _best(self, words: list[bytes], context: Costs, *, is_part: bool = False) -> _Finding | None:
        """The misreading of these words that gains most, if any pays for itself."""
        data = b" ".join(words) + b" "
        text = self._page.decode(data)
        share = costs.priced_share(text)
        shown = costs.normalized(text, share)
        as_it_stands = costs.cost(shown, context)
        is_damaged = costs.is_damaged(text)
        best = None
        prices: dict[str, int] = {}
        for misreading, written, surcharge in self._misreadings(
            data, text, as_it_stands - costs.typical_cost(shown)
        ):
            mended = costs.normalized(misreading.innermost(written), share)
            if mended not in prices:
                prices[mended] = costs.cost(mended, context)
            prior = misreading.prior(self._page.encoding, is_art=costs.has_art(mended)) + surcharge
            charge = prices[mended] + self._known.get(misreading, prior) + is_part * misreading.change_cost
            if charge >= as_it_stands:
                continue
            if not (misreading.is_utf8 or costs.has_art(written)) and _changes_a_pattern(text, written):
                continue
            noise = costs.noise_cost(shown, as_utf8=misreading.is_utf8)
            gain = (
                min(as_it_stands, noise + NOISE_PRIOR * (not (misreading.is_utf8 or costs.has_art(written))))
                - charge
            )
            is_whole_utf8 = misreading.is_utf8 and misreading.undo(data, text) is not None
            is_usual = misreading.read_as in (None, "windows-1252")
            is_vouched_for = (
                is_damaged
                or misreading == MAC_MAIL
                or (is_whole_utf8 and (is_usual or misreading.is_proven_by(written)))
            )
            if gain > (best.gain if best else 0) and (
                is_vouched_for or _is_language(mended, prices[mended], misreading, shown)
            ):
                best = _Finding(gain, misreading, written)
        return best

    def _misreadings(self, data: bytes, text: str, excess: int) -> Iterator[tuple[Misreading, str, int]]:
        """The misreadings worth trying, each with its text and surcharge. `excess` is the text's oddness."""
        for misreading, may_apply in ((CONTROLS, self._page.is_utf8), (MAC_MAIL, _MAC_QUOTES.search(text))):
            if may_apply and (written := misreading.undo(data, text)) and written != text:
                yield misreading, written, 0
        tried = set()
        for read_as, references, misread in self._sources(data, text):
            if misread and misread in tried:
                continue
            tried.add(misread)
            surcharges = {}
            if read_as is None or read_as in _MISREAD_IN_PART or (misread and as_utf8(misread)):
                surcharges["UTF-8"] = 0
            # Only text that was read as a sibling of its own code page can look typical for the most part.
            if misread and (read_as in (None, "windows-1252") or excess > BIT * MISREADERS[read_as or ""]):
                if read_as is None and self._page.is_utf8:
                    surcharges["windows-1252"] = MAX_DOUBT // 2
                if _DOS_DRAWING.search(misread):
                    surcharges["IBM437"] = -1  # the first of the code pages that draw alike
                for name, doubt in self._legacy_encodings(misread):
                    surcharges[name] = min(doubt, surcharges.get(name, doubt))
            for name, surcharge in surcharges.items():
                misreading = Misreading(name, read_as, references)
                written = misreading.undo_in_part(data, text, self._page.encoding)
                if written is not None and written != text and name != read_as:
                    yield misreading, written, surcharge

    def _sources(self, data: bytes, text: str) -> Iterator[tuple[str | None, bool, bytes | None]]:
        """Each way back to bytes: the misreader, whether by references, and the bytes if there are any."""
        page = self._page
        if not data.isascii():
            if not page.is_utf8 or not is_utf8(data):
                yield None, False, data
            if not page.is_utf8 and any(is_utf8(each) and not each.isascii() for each in data.split()):
                return  # bytes that are UTF-8 as they stand need no more explaining
            for name in dict.fromkeys([*misreaders_of(text), *_MISREAD_IN_PART]):
                if name != page.encoding:
                    yield name, False, bytes_of(text, name)
        if page.escapes and (bare := unescaped(text, keep_nbsp=True)) != text:
            yield "windows-1252", True, bytes_of(bare, "windows-1252")

    def _legacy_encodings(self, data: bytes) -> list[tuple[str, int]]:
        """The detector's likeliest, with its doubt of each, which takes in the caller's hints."""
        # The line end says that the last character is whole.
        chances = [
            (name, chance)
            for name, chance in self._detect(data + b"\n").candidates
            if name and ENCODINGS[name].is_legacy
        ][:RIVALS]
        return [
            (name, min(MAX_DOUBT, round(BIT * log2((chances[0][1] + TINY) / (chance + TINY)))))
            for name, chance in chances
        ]

    def _would_spoil(self, misreading: Misreading) -> bool:
        """Whether the page has a typical word that the misreading would change, or cannot explain."""
        words = [word for word in self._sound_words if _LETTER.search(word)]
        data = self._page.encode(" ".join(words))
        return misreading.undo(data, text := self._page.decode(data)) != text

    def _learn(self, finding: _Finding | None, *, is_everywhere: bool = False) -> bool:
        if finding is None or finding.misreading in self._known:
            return False
        is_telling = (
            finding.misreading.is_utf8
            or costs.has_art(finding.written)
            or finding.misreading in (CONTROLS, MAC_MAIL)
        )
        cost = KNOWN_EVERYWHERE if is_everywhere else KNOWN if is_telling else KNOWN_LEGACY
        self._known[finding.misreading] = (
            KNOWN if self._page.is_utf8 and not finding.misreading.read_as else cost
        )
        self._languages.add(costs.language_of(finding.written))
        self._has_art |= costs.has_art(finding.written)
        return True

    def _is_explained(self, words: list[bytes]) -> bool:
        """Whether a known misreading makes the words typical."""
        if not self._known:
            return False
        data = b" ".join(words)
        text = self._page.decode(data)
        return any(
            misreading.is_proven_by(written) or costs.excess(written, costs.web_priors()) <= 0
            for misreading in self._known
            if (written := misreading.undo(data, text)) and written != text
        )

    def _words_like(self, suspect: bytes, text: str) -> list[bytes]:
        """The distinct words that one misreading could change along with the suspect."""
        page = self._page
        words = list(dict.fromkeys(word.rstrip(b" ") for word in WORD.findall(page.encode(text))))
        words = [word for word in words if page.may_change(word) and not page.is_cut(word)]
        if page.is_utf8:
            is_suspect_utf8 = is_utf8(suspect)
            words = [word for word in words if is_utf8(word) == is_suspect_utf8]
        return [word for word in words if self._is_evidence(word)]

    def _is_evidence(self, word: bytes) -> bool:
        """A table of characters, or an alphabet, reads as well in one encoding as in another."""
        if len(word) > MAX_ALPHABET:
            return True
        text = unescaped(self._page.decode(word))
        if len(text) == 1:
            return costs.is_damaged(text) or (is_utf8(word) and not (self._page.is_utf8 or word.isascii()))
        if _SOUND_ODDITY.fullmatch(text):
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


def _is_language(text: str, cost: int, misreading: Misreading, before: str) -> bool:
    """Whether a misreading gives words or a drawing, and not just other symbols or other nonsense."""
    is_far_fetched = misreading.is_utf8 and misreading.read_as not in (None, *_MISREAD_IN_PART)
    if cost > (1 if is_far_fetched else FIT) * costs.typical_cost(text):
        return False
    if is_stray("".join(set(text) - set(before))):
        return False
    if misreading.is_utf8:  # perhaps in part, as any long nonsense is here and there
        high = len(before) - len(before.encode("ascii", "ignore"))
        return CHANCE_UTF8 * (len(before) - len(text)) >= high - 1
    return any(map(_LETTER.match, set(text) - set(before))) or costs.has_art(text)


def _context(passage: str) -> Costs:
    """What a passage's ASCII words, which every misreading leaves alone, say of its language."""
    if not (words := _ASCII_WORD.findall(passage)[:CONTEXT_WORDS]):
        return costs.web_priors()
    behind = costs.relative(costs.language_costs(" ".join(words))[0])
    pairs = zip(costs.web_priors(), behind, strict=True)
    return costs.relative([prior + min(each, CONTEXT_LIMIT) for prior, each in pairs])
