"""What a text costs under the language model, with the few things that mending must price for itself."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from operator import add

from unbake._mend.escapes import unescaped
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT, UTF8, load_model

Costs = Sequence[int]  # one for each language

PRICED = 160  # characters of a text that are scored. The start of a longer text is evidence enough.

LOST = 22 * BIT  # a bad byte, a control or a private character, such as the \x92 of it\x92s
# The cost of random characters. Faroese or a row of ¤º° costs the model more than this, yet is sound, so the
# search caps a text's cost here before it asks what a misreading gains.
NOISE_LETTER = 5 * BIT
NOISE_BYTE = 9 * BIT
NOISE_UTF8_BYTE = 15 * BIT  # noise must also happen to keep to UTF-8's rules
NOISE_WORD = 3 * BIT
# Nineteen sound words in twenty cost less than this.
TYPICAL_WORD = 12 * BIT
TYPICAL_LETTER = 3 * BIT
TYPICAL_SYLLABLE = 7 * BIT  # kana and Hangul
TYPICAL_IDEOGRAPH = 11 * BIT
FIT = 1.5  # times the typical cost: the most that a mended text may cost without other evidence
JOINED, APART = 1 * BIT, 10 * BIT  # a piece of line drawing that joins the one before it, and any other

_LOST = re.compile("[\x80-\x9f\ud800-\uf8ff\ufffd]")
_DRAWING = re.compile("[\u2500-\u25a0]")
_JOINT = re.compile("(?=[─┌└├┬┴┼╓╙╟╥╨╫][─┐┘┤┬┴┼╖╜╢╥╨╫]|[═╔╚╠╦╩╬╒╘╞╤╧╪][═╗╝╣╦╩╬╕╛╡╤╧╪]|░▒|▒[░▓]|▓[▒█]|█▓)")
_FIGURE = re.compile("[─═][\u2500-\u257f]|[\u2500-\u257f][─═]|░▒|▒[░▓]|▓▒")
_ROWS = re.compile(r"([^\0-\x7f\ufffd])\1\1+")
_REPEATS = re.compile(r"([^\ufffd\udc80-\udcff].??)\1\1+")
_IDEOGRAPH = re.compile("[\u3400-\u9fff\uf900-\ufaff]")
_SYLLABLE = re.compile("[\u3000-\u30ff\uac00-\ud7a3\uff01-\uff5e]")
_TWO_BYTES = re.compile("[\u3400-\ud7a3\uf900-\ufaff]+")
_GAPS = bytes(byte if byte >= 0x80 or bytes([byte]).isalnum() else 0x20 for byte in range(256))
_ALL_BUT_LETTERS = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())


def priced_share(text: str) -> float:
    """Misreadings give texts of different lengths, so the same share of each is priced."""
    return PRICED / max(len(unescaped(text)), PRICED)


def normalized(text: str, share: float = 1) -> str:
    """The text as it is priced: without escapes, and with any repetition cut to two."""
    text = unescaped(text)
    if share < 1:
        text = text[: round(share * len(text))]
    return _REPEATS.sub(r"\1\1", text)


def language_costs(text: str) -> tuple[Costs, int]:
    """For normalized text: its cost in each language, and a cost that all of them share."""
    text, lost = _LOST.subn("", text)
    joints = len(_JOINT.findall(text))
    text, pieces = _DRAWING.subn(" ", text)
    shared = LOST * lost + JOINED * joints + APART * (pieces - joints)
    words = unicodedata.normalize("NFC", text).encode().translate(_GAPS).split()
    return load_engine().text_costs(b" ".join(words))[0], shared


def cost(text: str, priors: Costs) -> int:
    """The cost of normalized text in the language that suits it best."""
    costs, shared = language_costs(text)
    least: int = min(map(add, costs, priors))
    return shared + least


def excess(text: str, priors: Costs) -> int:
    """How much more a text costs than a typical one."""
    text = normalized(text, priced_share(text))
    return cost(text, priors) - typical_cost(text)


def language_of(text: str) -> int:
    totals = list(map(add, language_costs(normalized(text, priced_share(text)))[0], web_priors()))
    return totals.index(min(totals))


def is_damaged(text: str) -> bool:
    return bool(_LOST.search(text))


def is_lone_oddity(text: str) -> bool:
    """Whether the text is one character that makes no sense alone, as chance gives: ×” is UTF-8 for ה."""
    if len(text) != 1:
        return False
    kind = unicodedata.category(text)
    if kind[0] == "L":  # Latin letters fit in with ASCII, but not those of the phonetic alphabet.
        return not (text < "\u0250" or "\u1e00" <= text < "\u1f00" or "\ufb00" <= text < "\ufb07")
    return kind[0] == "M" or kind in ("Sk", "Cc", "Co", "Cn") or text in "«»\ufffd"


def has_art(text: str) -> bool:
    """Whether the text has lines or shading, as in ╔══ or ░▒. Rows such as ╪╪╪ come from misread ØØØ."""
    return bool(_FIGURE.search(text))


def is_pattern(text: str) -> bool:
    """Whether over a quarter of the text is rows of one character, as in ØØØØ."""
    start = text[:PRICED]
    return 4 * sum(len(row[0]) for row in _ROWS.finditer(start)) > len(start)


def typical_cost(text: str) -> int:
    """The most that normalized text is likely to cost if it is sound."""
    return (
        TYPICAL_WORD
        + TYPICAL_LETTER * (len(text) + text.count(" "))
        + (TYPICAL_SYLLABLE - TYPICAL_LETTER) * len(_SYLLABLE.findall(text))
        + (TYPICAL_IDEOGRAPH - TYPICAL_LETTER) * len(_IDEOGRAPH.findall(text))
    )


def noise_cost(text: str, *, as_utf8: bool) -> int:
    """The cost of normalized text as random characters."""
    ascii_part = text.encode("ascii", "ignore")
    high_bytes = 2 * len(text) - len(ascii_part) - len(_TWO_BYTES.sub("", text))
    return (
        NOISE_LETTER * len(ascii_part.translate(None, _ALL_BUT_LETTERS))
        + (NOISE_UTF8_BYTE if as_utf8 else NOISE_BYTE) * high_bytes
        + NOISE_WORD * len(text.split())
        + LOST * len(_LOST.findall(text))
    )


@cache
def web_priors() -> Costs:
    """The cost of each language, by its share of the web."""
    model = load_model()
    shares = model.priors_of(UTF8)
    rarest = max(shares.values())
    return relative([shares.get(language, rarest) for language in range(len(model.languages))])


def relative(costs: Costs) -> Costs:
    least = min(costs)
    return [each - least for each in costs]
