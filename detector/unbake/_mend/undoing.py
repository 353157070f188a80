"""Gives each run of a page the reading that suits it, of the few that the search has found."""

import re
from collections import Counter
from operator import itemgetter

from unbake._mend import costs
from unbake._mend.page import BLOCK, WORD, Page
from unbake._mend.readings import Reading
from unbake._mend.search import Faults
from unbake._methods.model import BIT

CAREFUL_WORDS = 24  # a page's first runs are read word by word, however they look at a glance
# Reading word by word is slow, so a page of nonsense gets only this much of it.
MOST_WORDS = 4000
BYTES_PER_WORD = 200  # of the page, for each word more
GLANCED = 12  # characters at each end of a run
HABIT = 8  # runs: a reading that has had this many is no longer in doubt where the bytes keep to its rules
DENSE = 8  # non-ASCII characters: no Western text has this many, and more than it has ASCII ones
CUT = 2 * BIT  # a bad byte that is the start of a character which was cut off
OTHER_LANGUAGE = 4 * BIT  # one that the page has not shown so far

_OPEN_WORD = re.compile(r"(?<![A-Za-z])[A-Za-z]*+[^\0-\x7f]")

_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u2500-\uffff]")
_UTF8_WORD = re.compile(
    rb"(?<![\x80-\xff])(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3}+)++(?![\x80-\xff])"
)

_Options = dict[Reading | None, tuple[int, str]]  # a word's cost and text under each reading that it allows
_Trail = tuple[int, str, "_Trail"] | None  # the last word's place and text, and the words before it


class Undoer:
    def __init__(self, page: Page, faults: Faults) -> None:
        self._page = page
        self._costs: dict[Reading | None, int] = dict([(None, 0), *faults.readings.items()])
        self._readings = list(faults.readings)
        self._priors = [
            0 if language in faults.languages else cost + OTHER_LANGUAGE
            for language, cost in enumerate(costs.web_priors())
        ]
        self._has_art = faults.has_art
        self._words_read = 0
        self._taken: Counter[Reading | None] = Counter()
        self._last: Reading | None = None
        self._alphabet = set(map(chr, range(0x80)))  # of the runs that were priced and mended
        self._word_options: dict[bytes, _Options] = {}

    def mend(self, run: bytes) -> str | None:
        """The text of a run as it was written, or None if that is how it stands."""
        if len(run) > BLOCK:
            return None
        text = self._page.shown(run)
        written = None if self._words_read < CAREFUL_WORDS else self._at_a_glance(run, text)
        if written is None and self._words_read < MOST_WORDS + len(self._page.body) // BYTES_PER_WORD:
            written = self._word_by_word(run)
        return None if written == text else written

    def _at_a_glance(self, run: bytes, text: str) -> str | None:
        """The run's text, if one reading clearly suits all of it."""
        page = self._page
        is_damaged = "\ufffd" in text
        options: dict[str, Reading | None] = {} if is_damaged else {text: None}
        for reading in self._readings:
            if page.is_utf8 and reading.read_as is None and not reading.is_utf8:
                if is_damaged and _is_utf8_in_part(run):
                    return None
                if not is_damaged and (self._taken[None] >= HABIT or len(run) - len(text) >= DENSE):
                    continue
            written = reading.undo(run, text)
            if written is None:
                if reading.is_utf8 and reading.undo_in_part(run, text, page.encoding):
                    return None
            elif written != text:
                if reading.is_proven_by(written) or self._is_habit(reading, text, written):
                    self._taken[reading] += 1
                    return written
                options.setdefault(written, reading)
        if len(options) < 2:
            return next(iter(options), None)
        return self._cheapest(options, len(text))

    def _is_habit(self, reading: Reading, text: str, written: str) -> bool:
        """Whether the run is so like many that took the reading that it need not be priced."""
        if self._taken[reading] < HABIT:
            return False
        if reading.is_utf8:
            return not reading.is_read_in_pairs(self._page.encoding)
        if reading.read_as != "windows-1252" or len(self._readings) > 1:
            return False
        if _is_latin(written):
            return HABIT * self._taken[None] < self._taken[reading] and self._alphabet.issuperset(written)
        ascii_length = len(text.encode("ascii", "ignore"))
        return len(text) - ascii_length >= max(DENSE, ascii_length)

    def _cheapest(self, options: dict[str, Reading | None], length: int) -> str | None:
        priced = []
        # Runs that follow each other are mostly alike, so the last one's reading is tried first.
        for text, reading in sorted(options.items(), key=lambda option: option[1] != self._last):
            ends = costs.plain(_ends(text, max(4, GLANCED * len(text) // length)))
            cost = costs.cost(ends, self._priors, in_art=self._has_art)
            excess = cost - costs.fair_cost(ends)
            priced.append((cost + self._costs[reading], excess, text, reading))
            if excess <= -costs.FAIR_WORD and not ends.isascii():
                del priced[:-1]
                break
        _, excess, text, self._last = min(priced, key=itemgetter(0))
        if excess > costs.FAIR_WORD:
            return None
        self._taken[self._last] += 1
        if self._last:
            self._alphabet.update(text)
        return text

    def _word_by_word(self, run: bytes) -> str:
        """The cheapest way through the run, where changing from one reading to another has a cost."""
        pieces = WORD.split(run)
        ways: dict[Reading | None, tuple[int, _Trail]] = {}  # the cheapest that ends in each reading
        for place in range(1, len(pieces), 2):
            if not self._page.is_open(pieces[place]):
                continue
            self._words_read += 1
            arrivals: dict[Reading | None, tuple[int, _Trail]] = {}
            for reading, (cost, written) in self._options(pieces[place]).items():
                steps = [
                    (total + self._change_cost(last, reading), trail) for last, (total, trail) in ways.items()
                ]
                before, trail = min(steps, key=itemgetter(0), default=(self._costs[reading], None))
                arrivals[reading] = (before + cost, (place, written, trail))
            ways = arrivals
        texts = [piece.decode() if piece.isascii() else self._page.shown(piece) for piece in pieces]
        _, trail = min(ways.values(), key=itemgetter(0), default=(0, None))
        while trail:
            place, texts[place], trail = trail
        return "".join(texts)

    def _options(self, word: bytes) -> _Options:
        if word not in self._word_options:
            text = self._page.shown(word)
            share = costs.priced_share(text)
            excuse = costs.LOST - CUT if self._page.is_cut(word) else 0
            options: _Options = {None: (self._price(text, share) - excuse, text)}
            for reading in self._readings:
                written = reading.undo_in_part(word, text, self._page.encoding)
                if written == text:
                    options[reading] = options[None]
                elif written is not None:
                    options[reading] = (self._price(reading.innermost(written), share), written)
            self._word_options[word] = options
        return self._word_options[word]

    def _price(self, text: str, share: float) -> int:
        return costs.cost(costs.plain(text, share), self._priors, in_art=self._has_art)

    def _change_cost(self, last: Reading | None, reading: Reading | None) -> int:
        if last == reading:
            return 0
        change = max(last.change_cost if last else 0, reading.change_cost if reading else 0)
        return max(change, self._costs[reading] + BIT)


def _is_latin(text: str) -> bool:
    return not _OTHER_SCRIPT.search(text)


def _is_utf8_in_part(run: bytes) -> bool:
    """Whether a run with bad UTF-8 has a word of good UTF-8 too, or is good but for a byte or two."""
    good = run.decode(errors="ignore")
    if good.isascii():
        return False
    return 4 * (len(run) - len(good.encode())) < len(good.encode()) - len(good) or bool(
        _UTF8_WORD.search(run)
    )


def _ends(text: str, size: int) -> str:
    """Some characters from the first word that is not ASCII, and as many up to the last."""
    if len(text) <= 2 * size:
        return text
    first, last = _OPEN_WORD.search(text), _OPEN_WORD.search(text[::-1])
    start, end = (first.start(), len(text) - last.start()) if first and last else (0, size)
    if end - start <= 2 * size:
        return text[start:end]
    return f"{text[start : start + size]} {text[end - size : end]}"
