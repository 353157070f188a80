"""The language of a body's visible text."""

import re

from unbake._decoders import decode_as
from unbake._engine import load_engine
from unbake._hints import Hints, costs_of
from unbake._model import MAX_ENCODINGS, UTF8, load_model
from unbake.markup import visible_text

# Bytes decoded. Most pages show enough text in the first; the last gets past megabytes of script.
WINDOWS = (1 << 15, 1 << 19, 1 << 24)
TEXT_LIMIT = 6000  # characters
MAX_WORDS = 160  # spread over that text, so that a menu in English does not decide

_NOT_PROSE = re.compile(r"\S*(?:://|www\.|\w@\w)\S*")
_WORD = re.compile(r"[^\0-@\[-`{-\xbf\u2000-\u2bff\u3000-\u3004\u3008-\u3020\uff00-\uff65\ufffd]{1,24}")


def words_of(body: bytes, encoding: str) -> list[str]:
    for window in WINDOWS:
        text = visible_text(decode_as(body[:window], encoding), TEXT_LIMIT)
        if len(body) <= window or len(text) >= TEXT_LIMIT // 4:
            break
    if "://" in text or "@" in text or "www." in text:
        text = " ".join(word for word in text.split() if not _NOT_PROSE.match(word[:200]))
    words = list(dict.fromkeys(_WORD.findall(text)))
    return words[:: len(words) // MAX_WORDS + 1]


def language_of(body: bytes, encoding: str, hints: Hints) -> str | None:
    words = words_of(body, encoding)
    model = load_model()
    costs, length = load_engine().text_costs(" ".join(words).encode("utf-8", "replace"))
    if not length:
        return None
    priors, favours = model.priors_of(UTF8), memoryview(costs_of(hints)).cast("h")[MAX_ENCODINGS:]
    best = min(priors, key=lambda language: costs[language] + priors[language] + favours[language])
    return model.languages[best]
