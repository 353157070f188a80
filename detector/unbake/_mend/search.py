"""The search: undo each plausible misreading, and keep those whose text the model finds far more probable.

A misreading is kept if it passes two tests:

1. It gains: cost before - cost after - its prior > 0. So a lower prior mends shorter texts. The cost before
   is capped at that of random characters, or else a language that we lack would gain by any change.
2. It is believable. `_is_believable` gives an example for each reason. The first reason that applies decides.

The prior is charged once for a page. Once `Ã©` is explained, `undo` may mend any other word cheaply.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise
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
    PART_OF_A_LINE,
    Misreading,
    bytes_of,
    utf8_text,
)
from unbake._mend.page import WORD, Page
from unbake._mend.suspects import Effort, Word
from unbake._methods.model import BIT

MAX_MISREADINGS = 8  # on one page
# The cost of taking a text for random characters, by the family of the encoding that would mend it. It lets
# a short name be mended. It is higher for CJK, since random bytes seldom give common ideographs.
NOISE_PRIOR = {"single-byte": 5 * BIT, "multi-byte": 20 * BIT}
CONTEXT_LIMIT = 16 * BIT  # the most that ASCII words can count against a language
# What it costs to apply a known misreading to a run of text.
KNOWN = 4 * BIT
KNOWN_LEGACY = 12 * BIT  # between code pages. It is high so that a lone Italian è does not become Russian и.
KNOWN_EVERYWHERE = -2 * BIT  # where it explains the page as a whole

# The commonest misreaders of UTF-8 are tried even where they explain only some characters of a word.
_MISREAD_IN_PART = ("windows-1252", "windows-1251", "GBK")
_ASCII_WORD = re.compile(r"(?<![^ ])[A-Za-z]{2,20}(?![^ ,.!?])")
_LETTER = re.compile(r"[^\W\0-\xbf]")
_SOUND_ODDITY = re.compile(
    "[А-ЯΑ-Ω]{2,4}|[ㄱ-ㅣ_^~]+"  # initials, and the bare letters of Korean chat
    # A capital letter before a closing mark:
    "|[“„«][A-Za-z]*[À-ß][”“»]|[A-Za-z0-9]*[Æ-ßĂ][”“»’…—®™]s?|[A-Z]{2,}[ÄÅ][”“…—]"
    r"|\[\w+\S?\S?\]"  # a set of letters in a regular expression
)
_MAC_QUOTES = re.compile(r"[A-Za-z]¹[a-z]|(?<!\S)³[A-Za-z].*²")  # where no footnote or exponent stands

Detect = Callable[[bytes], Detection]


class Faults(NamedTuple):
    """What has happened to a page."""

    misreadings: dict[Misreading, int]  # each with the cost of applying it to a run
    languages: set[int]  # of the page's text, sound and mended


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

    def run(self) -> Faults | None:
        seen: set[str] = set()
        for text in self._page.blocks():
            sample, language = suspects.sample_words(text, self._effort, seen, escapes=self._page.escapes)
            if sample:
                self._languages.add(language)
                self._try_suspects(text, sample)
        return Faults(self._known, self._languages) if self._known else None

    def _try_suspects(self, text: str, sample: list[Word]) -> None:
        failures = 0
        odd = [word for word in sample if word.is_odd]
        for suspect in odd:
            if failures >= self._effort.failures or len(self._known) >= MAX_MISREADINGS:
                return
            word, passage = self._page.encode(suspect.text), suspects.passage(text, suspect)
            words = self._words_like(word, passage)
            if not words or self._is_explained(words):
                continue
            context = _language_priors(passage)
            finding = self._best(words, context)
            if suspect is odd[0] and not self._known and (finding or len(odd) > 1):
                # One line may show too little, as with Hungarian õ for ő, so try the whole sample too.
                sampled = self._words_like(word, " ".join(each.text for each in sample))
                everything = list(dict.fromkeys(words + sampled))
                overall = finding if everything == words else self._best(everything, context)
                if overall and (not finding or overall.written.startswith(finding.written)):
                    self._learn(overall, is_everywhere=self._spares_sound_words(overall.misreading, sample))
                    continue
            alone = [each for each in words if word in each]  # The rest of the line may be sound.
            if not finding and suspect.is_very_odd and 0 < len(alone) < len(words):
                finding = self._best(alone, context, PART_OF_A_LINE)
            failures += not self._learn(finding)

    def _best(self, words: list[bytes], context: Costs, min_gain: int = 0) -> _Finding | None:
        """Of the believable misreadings of these words, the one that gains most."""
        data = b" ".join(words) + b" "
        text, encoding = self._page.decode(data), self._page.encoding
        share = costs.priced_share(text)
        shown = costs.normalized(text, share)
        as_it_stands = costs.cost(shown, context)
        findings = []
        for misreading in self._misreadings(data, text, as_it_stands - costs.typical_cost(shown)):
            if not misreading.may_explain(text, encoding):
                continue
            written = misreading.undo_in_part(data, text, self._page, context)
            if written is None or written == text:
                continue
            mended = costs.normalized(misreading.innermost(written), share)
            is_art = costs.has_art(written)
            before = min(as_it_stands, _noise_cost(shown, misreading, is_art))
            after = costs.cost(mended, context)
            gain = before - after - self._known.get(misreading, misreading.prior(encoding, is_art=is_art))
            if gain > min_gain and _is_believable(misreading, data, text, written, mended, after):
                findings.append(_Finding(gain, misreading, written))
        return max(findings, key=lambda finding: finding.gain, default=None)

    def _misreadings(self, data: bytes, text: str, excess: int) -> Iterator[Misreading]:
        """Those worth trying on a text that costs `excess` more than a typical one."""
        body = self._page.body
        # Text that came from EBCDIC ends its lines with the control NEL.
        if self._page.is_utf8 and (b"\n" in body or body.count("\x85".encode()) < 2):
            yield CONTROLS
        if _MAC_QUOTES.search(text):
            yield MAC_MAIL
        tried = set()
        for read_as, escaped, misread in self._possible_bytes(data, text):
            if misread and misread in tried:
                continue
            tried.add(misread)
            if read_as is None or read_as in _MISREAD_IN_PART or (misread and utf8_text(misread)):
                yield Misreading("UTF-8", read_as, escaped)
            # Polish read as windows-1252 (ksi¹¿kê) is mostly right, so that misreader is always tried.
            # A rarer one spoils every letter (оПХБЕР for Привет), so it is tried only on text that odd.
            is_worth_trying = read_as in (None, "windows-1252") or excess > BIT * MISREADERS[read_as or ""]
            if misread and is_worth_trying and not _is_mostly_utf8(misread):
                candidates = self._detect(misread + b"\n").candidates  # A line end says that nothing is cut.
                legacy = [name for name, _ in candidates if name and ENCODINGS[name].is_legacy]
                yield from (Misreading(name, read_as, escaped) for name in legacy[:1] if name != read_as)

    def _possible_bytes(self, data: bytes, text: str) -> Iterator[tuple[str | None, bool, bytes | None]]:
        """Each encoding that could have misread the text, whether it left escapes, and the bytes it read."""
        page = self._page
        if not data.isascii():
            if not (page.is_utf8 and is_utf8(data)):
                yield None, False, data
            yield from ((name, False, bytes_of(text, name)) for name in MISREADERS if name != page.encoding)
        if page.escapes and (bare := unescaped(text, keep_nbsp=True)) != text:
            yield "windows-1252", True, bytes_of(bare, "windows-1252")

    def _spares_sound_words(self, misreading: Misreading, sample: list[Word]) -> bool:
        data = self._page.encode(" ".join(w.text for w in sample if not w.is_odd and _LETTER.search(w.text)))
        return misreading.undo(data, text := self._page.decode(data)) == text

    def _learn(self, finding: _Finding | None, *, is_everywhere: bool = False) -> bool:
        if finding is None or finding.misreading in self._known:
            return False
        _, misreading, written = finding
        if self._page.is_utf8 and not misreading.read_as:
            self._known[misreading] = KNOWN
        elif is_everywhere:
            self._known[misreading] = KNOWN_EVERYWHERE
        else:
            is_distinct = misreading.is_utf8 or misreading in (CONTROLS, MAC_MAIL) or costs.has_art(written)
            self._known[misreading] = KNOWN if is_distinct else KNOWN_LEGACY
        self._languages.add(costs.language_of(written))
        return True

    def _is_explained(self, words: list[bytes]) -> bool:
        """Whether a known misreading makes the words typical."""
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
        words = dict.fromkeys(word.rstrip(b" ") for word in WORD.findall(page.encode(text)))
        alike = (word for word in words if not page.is_utf8 or is_utf8(word) == is_utf8(suspect))
        return [word for word in alike if page.may_change(word) and self._is_evidence(word)]

    def _is_evidence(self, word: bytes) -> bool:
        """False for a word such as àáâãä, which is no likelier than the абвгд that it could be."""
        page = self._page
        text = unescaped(page.decode(word)).rstrip(".\"'-")
        if page.is_cut(word) or _SOUND_ODDITY.fullmatch(text) or _is_alphabet(text):
            return False
        is_pasted_utf8 = is_utf8(word) and not (page.is_utf8 or word.isascii())
        return len(text) > 1 or costs.is_damaged(text) or is_pasted_utf8


def _is_mostly_utf8(data: bytes) -> bool:
    """Chinese in UTF-8 that has lost a few bytes could otherwise pass for GBK."""
    text = data.decode(errors="ignore")
    return len(re.findall("[\u0800-\uffff]", text)) > 3 + len(data) - len(text.encode())


def _is_alphabet(word: str) -> bool:
    """Whether most characters are near the one before in Unicode. A long list, such as áàâãåäæ, may skip."""
    steps = (1,) if len(word) < 8 else (-1, 1, -2, 2, 3)
    return len(word) > 3 and 2 * sum(ord(b) - ord(a) in steps for a, b in pairwise(word)) > len(word)


def _noise_cost(shown: str, misreading: Misreading, is_art: bool) -> int:
    """The cost of the text as random characters, which is the rival explanation to a misreading."""
    prior = 0 if misreading.is_utf8 or is_art else NOISE_PRIOR[ENCODINGS[misreading.written_in].family]
    return prior + costs.noise_cost(shown, as_utf8=misreading.is_utf8)


def _is_believable(how: Misreading, data: bytes, text: str, written: str, priced: str, cost: int) -> bool:
    """Whether `written` is more than other nonsense. `priced` is the part of it that has this `cost`."""
    is_words = not (how.is_utf8 or costs.has_art(written))
    typical, new = costs.typical_cost(priced), "".join(set(written) - set(text))
    if is_words and (costs.is_pattern(text) or costs.is_pattern(written)):
        return False  # ØØØØ is art, though it could be ШШШШ.
    if how.is_evident(data, text):
        return True  # ðŸ˜Š is UTF-8 by its form, though 😊 is no word.
    if costs.is_damaged(text) and cost - costs.LOST * priced.count("\ufffd") < 2 * typical:
        return True  # Soci�t� is surely wrong, so a rare word will do. Binary data costs more than this.
    if text.strip().isalpha() and len(written.strip()) == 1 and unicodedata.category(written[0])[0] == "S":
        return False  # Ôôô is UTF-8 for ⓓ on a Mac, by chance.
    has_letters = not is_words or bool(_LETTER.search(new))
    # Else it must cost about what sound text does, and a change of code page must bring new letters.
    return has_letters and cost <= costs.FIT * typical and not costs.is_lone_oddity(new)


def _language_priors(passage: str) -> Costs:
    """What a passage's first ASCII words, which every misreading leaves alone, say of its language."""
    if not (words := _ASCII_WORD.findall(passage)[:12]):
        return costs.web_priors()
    behind = costs.relative(costs.language_costs(" ".join(words))[0])
    pairs = zip(costs.web_priors(), behind, strict=True)
    return costs.relative([prior + min(each, CONTEXT_LIMIT) for prior, each in pairs])
