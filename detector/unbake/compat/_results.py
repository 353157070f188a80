"""A detection as chardet's results. Programs call `body.decode(name)` on them, so every name must decode."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import TypedDict, cast

from unbake._detection.result import Detection
from unbake._encodings.decoders import FORGIVING_SUFFIX, codec_for, decode_as
from unbake._encodings.labels import intended_encoding, require_encoding
from unbake._encodings.table import ENCODINGS, NARROW_CODECS

MINIMUM_THRESHOLD = 0.2  # `detect_all` leaves out answers at or below this confidence
NO_MATCH_CONFIDENCE = 0.1  # chardet's, for an encoding that only decodes the bytes
# A share of the non-ASCII characters. If more are lost, a rival that loses none is the better answer.
MAX_DAMAGE = 1 / 8

# Programs compare names with ==, so codecs are spelt as chardet spells them.
_CHARDET_NAMES = (
    *("ascii", "utf-8", "UTF-8-SIG", "UTF-16", "UTF-32", "GB18030", "CP932", "CP949", "EUC-JP", "Johab"),
    *("Big5", "HZ-GB-2312", "ISO-2022-JP", "ISO-2022-KR", "KOI8-R", "KOI8-U", "IBM855", "IBM866", "CP874"),
    *("KZ1048", "MacCyrillic", "MacGreek", "MacLatin2", "MacRoman", "MacTurkish"),
    *(f"Windows-{page}" for page in range(1250, 1259)),
    *(f"ISO-8859-{part}" for part in (1, 2, 5, 6, 7, 8, 9, 13)),
)
_NAME_BY_CODEC = {codecs.lookup(name).name: name for name in _CHARDET_NAMES}
# chardet says "Big5" for cp950, but Python's big5 has fewer characters. It is used only if the text agrees.
_NARROWER = {"cp950": "big5", "iso2022_jp_ext": "iso2022_jp", "unbake_windows_1252": "iso8859-1"}
_COMMONEST = ("utf-8", "cp1252", "iso8859-15", "iso8859-1")


class DetectionDict(TypedDict):
    encoding: str | None
    confidence: float
    language: str | None
    mime_type: str | None


@dataclass(frozen=True)
class DetectionResult:
    encoding: str | None
    confidence: float
    language: str | None
    mime_type: str | None = None

    def to_dict(self) -> DetectionDict:
        return cast(DetectionDict, asdict(self))


def no_answer() -> DetectionDict:
    return {"encoding": None, "confidence": 0.0, "language": None, "mime_type": None}


class AllowedCodecs:
    """Gives a detection as chardet's results, in the codecs that the caller allows."""

    def __init__(self, included: Iterable[str] | None, excluded: Iterable[str] | None) -> None:
        self._included = None if included is None else _codecs_named(included)
        if self._included == []:
            raise ValueError("include_encodings is empty: pass None to allow every encoding")
        self._excluded = set(map(_family_of, _codecs_named(excluded or ())))
        self.likely = self._included and list(filter(None, map(intended_encoding, self._included)))

    def results(self, detection: Detection) -> Iterator[DetectionDict]:
        """At least one, best first."""
        if detection.encoding is None:
            yield {**no_answer(), "confidence": 1.0, "mime_type": "application/octet-stream"}
            return
        body, is_answered = detection._body, False
        for encoding, confidence in detection.candidates if body else [("UTF-8", NO_MATCH_CONFIDENCE)]:
            is_best = encoding == detection.encoding
            if encoding and (codec := self._codec_that_shows(body, encoding, may_be_damaged=is_best)):
                is_answered = True
                yield _result(codec, confidence, detection.language if is_best else None)
        if not is_answered:
            last_resorts = self._allowed(_COMMONEST[1:], with_stand_ins=False)
            codec = next((codec for codec in last_resorts if _strictly(body, codec) is not None), None)
            yield _result(codec, NO_MATCH_CONFIDENCE, None) if codec else no_answer()

    def _allowed(self, preferred: Iterable[str], *, with_stand_ins: bool = True) -> Iterator[str]:
        """The allowed ones of these codecs, and then others that might give the same text."""
        if self._included is not None:
            pool = [*(codec for codec in preferred if codec in self._included), *self._included]
        elif self._excluded and with_stand_ins:
            pool = [*preferred, *_COMMONEST, *(row.codec for row in ENCODINGS.values())]
        else:
            pool = list(preferred)
        return (codec for codec in pool if not (self._excluded and _family_of(codec) in self._excluded))

    def _codec_that_shows(self, body: bytes, encoding: str, *, may_be_damaged: bool) -> str | None:
        """An allowed codec that gives the text which `encoding` gives, if there is one."""
        text = decode_as(body, encoding)
        own, is_damaged = codec_for(body, encoding, text), "\ufffd" in text
        # U+FFFD is not damage if it comes from a cut last character, or from two ISO-2022 escapes in a row.
        for codec in (own, ENCODINGS[encoding].codec):
            if is_damaged and (sound := _strictly(body, codec)) is not None:
                own, text, is_damaged = codec, sound, False
        if is_damaged:
            non_ascii = len(text) - len(text.encode("ascii", "ignore"))
            if not may_be_damaged or text.count("\ufffd") > MAX_DAMAGE * non_ascii:
                return None
        for codec in self._allowed((_NARROWER.get(own, own), own)):
            if is_damaged and _family_of(codec) == _family_of(own):
                return own + FORGIVING_SUFFIX
            if not is_damaged and (codec == own or _strictly(body, codec) == text):
                return codec
        return None


def _codecs_named(labels: Iterable[str]) -> list[str]:
    names = []
    for label in [labels] if isinstance(labels, str) else labels:
        try:
            names.append(codecs.lookup(label).name)
        except LookupError:
            names.append(ENCODINGS[require_encoding(label)].codec)
    return names


def _family_of(codec: str) -> str:
    """Ruling out a codec rules out its other forms: GBK with gb18030, and UTF-16 in either order."""
    is_own_family = codec in NARROW_CODECS - {"gb2312"}  # Ruling out Latin-1 leaves windows-1252.
    encoding = None if is_own_family else intended_encoding(codec.removeprefix("unbake_"))
    return ENCODINGS[encoding].codec.removesuffix("-le").removesuffix("-be") if encoding else codec


def _strictly(body: bytes, codec: str) -> str | None:
    """The text, if the codec takes every byte. The body may be only the start of a file, and end anywhere."""
    try:
        return codecs.getincrementaldecoder(codec)().decode(body).removeprefix("\ufeff")
    except UnicodeError:
        return None


def _result(codec: str, confidence: float, language: str | None) -> DetectionDict:
    return {
        "encoding": _NAME_BY_CODEC.get(codecs.lookup(codec).name, codec),
        "confidence": confidence,
        "language": language and language.partition("-")[0],
        "mime_type": "text/plain",
    }
