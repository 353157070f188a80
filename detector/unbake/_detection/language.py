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
TRANSCODED_BYTES = (1 << 13, 1 << 22)  # Transcoding is slow, so the second size is tried only
ENOUGH_TEXT = 2048  # if the first holds fewer bytes of visible text than this.
STRANGE_ENCODING = 10 * BIT  # against a language that is not written in the body's encoding

_SAME_LANGUAGES = {
    "ISO-2022-JP": "EUC-JP",
    "ISO-2022-KR": "EUC-KR",
    **dict.fromkeys(["gb18030", "HZ-GB-2312", "ISO-2022-CN"], "GBK"),
}


def language_of(body: bytes, encoding: str, hints: Hints) -> str | None:
    model, engine = load_model(), load_engine()
    number = model.encoding_numbers.get(encoding, UTF8)
    if number == UTF8 and encoding not in ("UTF-8", "US-ASCII"):
        body = _start_in_utf8(body, encoding)
    text = engine.visible_bytes(body)
    if len(text) < MIN_TEXT:
        text += preview_text(body)
    if number == UTF8 and (0xCC in text or b"\xe1\x85" in text):  # combining accents, or jamo
        text = unicodedata.normalize("NFC", text.decode(errors="replace")).encode()
    language = engine.language(text, _engine_hints(encoding, hints), number)
    return model.languages[language] if language >= 0 else None


def _start_in_utf8(body: bytes, encoding: str) -> bytes:
    """For an encoding that the model cannot decode. Python's own codecs are near enough for this."""
    for size in TRANSCODED_BYTES:
        start = body[:size].decode(ENCODINGS[encoding].codec, "replace").encode(errors="replace")
        if len(body) <= size or len(load_engine().visible_bytes(start)) >= ENOUGH_TEXT:
            break
    return start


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
