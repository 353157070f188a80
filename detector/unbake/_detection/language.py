"""The language of a body's visible text."""

import html
import re
import unicodedata
from functools import lru_cache
from itertools import repeat
from operator import add

from unbake._detection.confidence import CERTAIN
from unbake._detection.priors import Hints, costs_of
from unbake._encodings.table import ENCODINGS
from unbake._methods import distribution
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT, FOREIGN_SYMBOL, IDEOGRAPH_SHAPE, MAX_ENCODINGS, UTF8, load_model

GLIMPSES = 8  # words, from evenly spaced places: they settle most pages, at a fraction of the cost
MIN_GLIMPSED = 256  # bytes of text: less is as quickly read whole
SAFE_MARGIN = 10 * BIT  # over the next language, for the glimpses to settle it
MAX_TOKENS = 64  # spread over the text, so that a menu in English does not decide
MAX_TEXT = 1024  # bytes, shared among the tokens: text without spaces has few, long ones
MIN_TOKEN = 48  # bytes kept of a token, however many there are
MAX_TRANSCODED = 1 << 22  # bytes, of a body whose markup is not ASCII as it stands

CLEAR_FIT = 0.95  # of what an unknown language would cost: below this, the words need not vote
MAX_VOTE = 6 * BIT  # one name or one odd word must not decide
UNKNOWN_PRIOR = 10 * BIT  # how far the votes must go against the best language
SAFE_VOTE = 34 * BIT  # four clear words more for it than against: the rest are not asked
STRANGE_ENCODING = 10 * BIT  # against a language that is not written in the body's encoding

_SAME_LANGUAGES = {
    "ISO-2022-JP": "EUC-JP",
    "ISO-2022-KR": "EUC-KR",
    **dict.fromkeys(["gb18030", "HZ-GB-2312", "ISO-2022-CN"], "GBK"),
}
_VOWEL_POINTS = re.compile("[\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]")  # of Hebrew and Arabic
_ADDRESS = re.compile(rb"://|www\.|\w@\w")
_GLIMPSE = re.compile(rb" (?:[^ &]{2,24}+(?:&[^ ]{1,96})?|&[^ ]{8,96})")
_IDENTIFIER = re.compile("[a-z][A-Z]")
# All but digits and the commoner punctuation. `\w` would lose combining marks.
_WORD = re.compile(r"[^\0-@\[-`{-\xbf\u2000-\u2bff\u3000-\u3004\u3008-\u3020\uff00-\uff65\ufffd]{1,24}")


def _visible(body: bytes, encoding: str) -> tuple[bytes, str]:
    """The start of the text, and its codec. Python's own codecs are quick, and near enough for this."""
    row = ENCODINGS[encoding]
    if row.keeps_ascii:
        return load_engine().visible_bytes(body), row.codec
    text = body[:MAX_TRANSCODED].decode(row.codec, "replace").removeprefix("\ufeff")
    return load_engine().visible_bytes(text.encode(errors="replace")), "utf-8"


def _glimpses(text: bytes) -> bytes:
    step = len(text) // GLIMPSES
    found = map(_GLIMPSE.search, repeat(text), range(step // 2, len(text), step))
    return b"".join({token[0]: None for token in found if token})


def _spread_sample(text: bytes) -> bytes:
    tokens = list(dict.fromkeys(text.split()))
    tokens = tokens[:: len(tokens) // MAX_TOKENS + 1]
    sample = b" ".join(tokens)
    if len(sample) <= MAX_TEXT:
        return sample
    longest = max(MIN_TOKEN, MAX_TEXT // len(tokens))
    # A reference is some six bytes.
    return b" ".join([token[: longest * 6 if b"&" in token else longest] for token in tokens])


def _words_of(sample: bytes, codec: str) -> list[str]:
    if b"@" in sample or b"://" in sample or b"www." in sample:
        sample = b" ".join(
            [each for each in sample.split() if not (each.isascii() and _ADDRESS.search(each))]
        )
    text = unicodedata.normalize("NFC", html.unescape(sample.decode(codec, "replace")))
    return _WORD.findall(_VOWEL_POINTS.sub("", text))


@lru_cache(maxsize=256)
def _priors(encoding: str, hints: Hints) -> list[int]:
    model = load_model()
    favours = memoryview(costs_of(hints)).cast("h")[MAX_ENCODINGS:]
    number = model.encoding_numbers.get(_SAME_LANGUAGES.get(encoding, encoding), UTF8)
    own, shift = model.priors_of(number), model.encoding_records[number].cost
    return [
        favours[language] + min(own.get(language, CERTAIN) - shift, anywhere + STRANGE_ENCODING)
        for language, anywhere in model.priors_of(UTF8).items()
    ]


@lru_cache(maxsize=4096)
def _symbol(language: int, char: int) -> int:
    return distribution.symbols_and_cost(load_model(), language, [char])[0][0]


def _vote(word: str, language: int) -> int:
    """How much better the word fits the language than some unknown one with the same letters."""
    model = load_model()
    first = min(ord(word[0]), 0xFFFF)
    if model.tables.shapes[first] == IDEOGRAPH_SHAPE:
        return MAX_VOTE * len(word) if model.languages[language] in model.commonest else 0
    if word.isascii() and (len(word) < 2 or _IDENTIFIER.search(word)):
        return 0
    costs, length = load_engine().text_costs(word.encode(errors="replace"))
    if length < 2:
        return 0
    best = costs.index(min(costs))
    if best == model.english != language:
        return 0  # English turns up in every language
    is_foreign = _symbol(language, first) == FOREIGN_SYMBOL
    judge = best if is_foreign else language
    margin = model.letter_costs[judge] * (length + 1) - costs[judge]
    vote = max(-MAX_VOTE, min(margin, 0 if is_foreign else MAX_VOTE))
    return vote // 3 if word[0].isupper() else vote


def _wins_vote(words: list[str], language: int) -> bool:
    # Other scripts have one symbol for all Latin letters, and use them for names and code.
    if _symbol(language, ord("a")) == _symbol(language, ord("e")):
        words = [word for word in words if not word.isascii()]
    margin = UNKNOWN_PRIOR
    for word in words:
        margin += _vote(word, language)
        if margin > SAFE_VOTE:
            break
    return margin > 0


def _best_language(words: list[str], priors: list[int], least_margin: int) -> str | None:
    costs, length = load_engine().text_costs(" ".join(words).encode(errors="replace"))
    if not length:
        return None
    totals = list(map(add, costs, priors))
    lowest, second = sorted(totals)[:2]
    if second - lowest < least_margin:
        return None
    model, best = load_model(), totals.index(lowest)
    fits_clearly = costs[best] <= CLEAR_FIT * model.letter_costs[best] * (length + len(words))
    return model.languages[best] if fits_clearly or _wins_vote(words, best) else None


def language_of(body: bytes, encoding: str, hints: Hints) -> str | None:
    text, codec = _visible(body, encoding)
    priors = _priors(encoding, hints)
    if len(text) >= MIN_GLIMPSED and (
        language := _best_language(_words_of(_glimpses(text), codec), priors, SAFE_MARGIN)
    ):
        return language
    return _best_language(_words_of(_spread_sample(text), codec), priors, 0)
