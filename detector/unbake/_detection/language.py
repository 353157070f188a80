"""The language of a body: takes its visible text to the model."""

import unicodedata
from array import array
from functools import lru_cache

from unbake._detection.confidence import CERTAIN
from unbake._detection.priors import Hints, costs_of
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT, MAX_ENCODINGS, MAX_LANGUAGES, UTF8, load_model
from unbake._web.markup import preview_text

MIN_TEXT = 256  # bytes: a page with less visible text may be built by scripts, so its description counts too
MAX_TRANSCODED = 1 << 22  # bytes, of a body whose markup is not ASCII as it stands
STRANGE_ENCODING = 10 * BIT  # against a language that is not written in the body's encoding

_SAME_LANGUAGES = {
    "ISO-2022-JP": "EUC-JP",
    "ISO-2022-KR": "EUC-KR",
    **dict.fromkeys(["gb18030", "HZ-GB-2312", "ISO-2022-CN"], "GBK"),
}


def language_of(body: bytes, encoding: str, hints: Hints) -> str | None:
    model, engine, row = load_model(), load_engine(), ENCODINGS[encoding]
    number = model.encoding_numbers.get(encoding, UTF8)
    if number == UTF8 and encoding not in ("UTF-8", "US-ASCII"):
        # The model has no decoder for it. Python's own codecs are quick, and near enough for this.
        body = body[:MAX_TRANSCODED].decode(row.codec, "replace").encode(errors="replace")
    text = engine.visible_bytes(body)
    if len(text) < MIN_TEXT:
        text += preview_text(body)
    if number == UTF8 and (0xCC in text or 0xE1 in text):  # the first bytes of combining accents and of jamo
        text = unicodedata.normalize("NFC", text.decode(errors="replace")).encode()
    language = engine.language(text, _engine_hints(encoding, hints), number)
    return model.languages[language] if language >= 0 else None


@lru_cache(maxsize=256)
def _engine_hints(encoding: str, hints: Hints) -> bytes:
    """Each language's prior in this encoding, and then the model's `letter_costs`."""
    model = load_model()
    favours = memoryview(costs_of(hints)).cast("h")[MAX_ENCODINGS:]
    number = model.encoding_numbers.get(_SAME_LANGUAGES.get(encoding, encoding), UTF8)
    own, shift = model.priors_of(number), model.encoding_records[number].cost
    priors = [
        favours[language] + min(own.get(language, CERTAIN) - shift, anywhere + STRANGE_ENCODING)
        for language, anywhere in model.priors_of(UTF8).items()
    ]
    padding = [0] * (MAX_LANGUAGES - len(priors))
    return array("h", priors + padding + model.letter_costs + padding).tobytes()
