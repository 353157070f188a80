"""Chooses among the code pages of EBCDIC. They share the English letters and differ in nearly all else."""

import re
import string
from collections import Counter

from unbake._detection.confidence import CERTAIN
from unbake._detection.priors import Hints
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT, load_model

SPACE = b"\x40"
WINDOW = 1 << 15  # bytes
FIRST_WORDS = 16  # these show the language
TELLING_WORDS = 48  # further words, with bytes on which the pages differ
NATIONAL_PAGE_BITS = 8  # the prior against a page that serves one country
MISPLACED_SIGN_COST = 8 * BIT
MOST_MISPLACED = 4  # times that one sign is charged: a text with "|" as its bullet has it on every line
DOUBTFUL_MARGIN = 2 * BIT  # keeps the confidence under 0.9

PAGES = [name for name, row in ENCODINGS.items() if row.family == "ebcdic"]
_INTERNATIONAL_PAGES = ("IBM037", "IBM500", "IBM1047", "IBM1140")
_IN_EVERY_PAGE = f"{string.ascii_letters}{string.digits} \t\r\n\x85\0.,:;?'()<>+-*/=%&_".encode("cp037")
_WORD = re.compile(rb"[^\x40\x05\x0d\x15\x25\0]{1,48}")  # between spaces, tabs and line ends
# The model prices an ASCII sign the same wherever it stands, but IBM037 and IBM500 differ only in signs.
# So this matches each sign in its usual places in prose and in code, and else captures it as misplaced.
_SIGN = re.compile(
    r"""(?x)
      (?<=[\w)?."'])!+(?!\w) | (?<=[<(\#])! | !(?==)
    | (?<=[ ])\|\|?(?=[ =]) | (?<=\w)\|(?=\w)
    | (?<=\w)@(?=\w) | (?<!\w)[@\#$]+(?=[\w\s({!]) | \\(?=[\w"'\\])
    | ([!|@\#$\\^~`])
    """
)
_FRENCH_EXCLAMATION = re.compile(r"(?<=\w) !")


def _sign_cost(text: str, language: str) -> int:
    if language == "fr":
        text = _FRENCH_EXCLAMATION.sub("!", text)
    misplaced = Counter(filter(None, _SIGN.findall(text)))
    for opening, closing in ("[]", "{}"):
        misplaced[closing] = abs(text.count(closing) - text.count(opening))
    return MISPLACED_SIGN_COST * sum(min(count, MOST_MISPLACED) for count in misplaced.values())


def _prior(page: str, hints: Hints) -> int:
    return BIT * (-hints.bits_for(page) or NATIONAL_PAGE_BITS * (page not in _INTERNATIONAL_PAGES))


def likeliest_page(body: bytes, hints: Hints) -> tuple[str, int]:
    """The page that suits the body best if it is EBCDIC, and its margin over any other page."""
    start = body[:WINDOW]
    words = list(dict.fromkeys(_WORD.findall(start)))
    telling = [word for word in words[FIRST_WORDS:] if word.translate(None, _IN_EVERY_PAGE)]
    sample = SPACE.join(words[:FIRST_WORDS] + telling[:TELLING_WORDS])
    page_by_text: dict[str, str] = {}
    for page in sorted(PAGES, key=lambda page: _prior(page, hints)):
        page_by_text.setdefault(decode_as(start, page), page)
    costs = {}
    for text, page in page_by_text.items():
        by_language, _ = load_engine().text_costs(decode_as(sample, page).encode())
        language = load_model().languages[by_language.index(min(by_language))]
        costs[page] = _prior(page, hints) + min(by_language) + _sign_cost(text, language)
    best = min(costs, key=costs.__getitem__)
    margins = [cost - costs[best] for page, cost in costs.items() if page != best]
    if body.translate(None, _IN_EVERY_PAGE):
        margins.append(DOUBTFUL_MARGIN)  # Dozens of code pages differ in these bytes, and we lack most.
    return best, min(margins, default=CERTAIN)
