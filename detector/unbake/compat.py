"""chardet's interface. Switch with `from unbake import compat as chardet`."""

import codecs
from collections.abc import Iterable
from typing import TypedDict

import unbake
from unbake._encodings.decoders import Bytes, codec_for
from unbake._encodings.labels import intended_encoding

__all__ = ["DetectionDict", "UniversalDetector", "detect", "detect_all"]

# chardet's `detect_all` leaves out answers at or below this confidence.
_THRESHOLD = 0.2
# Programs compare names with ==, so codecs are spelt as chardet spells them.
_CHARDET_NAMES = (
    *("ascii", "utf-8", "UTF-8-SIG", "UTF-16", "UTF-32", "GB18030", "CP932", "CP949", "EUC-JP", "Johab"),
    *("HZ-GB-2312", "ISO-2022-KR", "KOI8-R", "KOI8-U", "IBM855", "IBM866", "CP874", "KZ1048"),
    *("MacCyrillic", "MacGreek", "MacLatin2", "MacRoman", "MacTurkish"),
    *(f"Windows-{page}" for page in range(1250, 1259)),
    *(f"ISO-8859-{part}" for part in (2, 5, 6, 7, 8, 13)),
)
_NAME_BY_CODEC = {codecs.lookup(name).name: name for name in _CHARDET_NAMES}
# chardet's names for these stand for narrower codecs in Python, so they serve only where the text agrees.
_NARROWER_NAMES = {"cp950": "Big5", "iso2022_jp_ext": "ISO-2022-JP"}


class DetectionDict(TypedDict):
    encoding: str | None
    confidence: float
    language: str | None
    mime_type: str | None


def detect(
    byte_str: Bytes,
    *_: object,
    include_encodings: Iterable[str] | None = None,
    exclude_encodings: Iterable[str] | None = None,
    **_tuning: object,
) -> DetectionDict:
    """The best answer. chardet's other arguments are taken and ignored."""
    choice = _Choice(include_encodings, exclude_encodings)
    return choice.results(unbake.detect(byte_str, candidates=choice.included), byte_str, most=1)[0]


def detect_all(
    byte_str: Bytes,
    ignore_threshold: bool = False,
    *_: object,
    include_encodings: Iterable[str] | None = None,
    exclude_encodings: Iterable[str] | None = None,
    **_tuning: object,
) -> list[DetectionDict]:
    """The likely answers, best first, or with `ignore_threshold` all that were weighed."""
    choice = _Choice(include_encodings, exclude_encodings)
    best, *others = choice.results(unbake.detect(byte_str, candidates=choice.included), byte_str)
    return [best, *(other for other in others if ignore_threshold or other["confidence"] > _THRESHOLD)]


class UniversalDetector:
    """Takes a body in chunks: `feed` until `done`, then `close`."""

    def __init__(
        self,
        *_: object,
        include_encodings: Iterable[str] | None = None,
        exclude_encodings: Iterable[str] | None = None,
        **_tuning: object,
    ) -> None:
        self._choice = _Choice(include_encodings, exclude_encodings)
        self.reset()

    def reset(self) -> None:
        self._detector = unbake.Detector(candidates=self._choice.included)
        self.done = False
        self.result = _no_answer()

    def feed(self, byte_str: Bytes) -> None:
        if not self.done:
            self._detector.feed(byte_str)
            if self._detector.done:
                self.close()

    def close(self) -> DetectionDict:
        if not self.done:
            self.done = True
            self.result = self._choice.results(self._detector.close(), body=None, most=1)[0]
        return self.result


class _Choice:
    """The encodings that the caller allows."""

    def __init__(self, included: Iterable[str] | None, excluded: Iterable[str] | None) -> None:
        self.included = None if included is None else _known(included)
        self._excluded = _known(excluded or ())

    def results(
        self, detection: unbake.Detection, body: Bytes | None, most: int | None = None
    ) -> list[DetectionDict]:
        if detection.encoding is None:
            return [{**_no_answer(), "confidence": 1.0, "mime_type": "application/octet-stream"}]
        allowed = [
            (name, confidence) for name, confidence in detection.candidates if name and self._allows(name)
        ]
        results: list[DetectionDict] = []
        for encoding, confidence in allowed[:most]:
            is_best = encoding == detection.encoding
            codec = detection.codec if is_best else codec_for(body or b"", encoding)
            language = detection.language if is_best else None
            results.append(
                {
                    "encoding": _chardet_name(codec or encoding, body),
                    "confidence": confidence,
                    "language": language and language.partition("-")[0],
                    "mime_type": "text/plain",
                }
            )
        return results or [_no_answer()]

    def _allows(self, encoding: str) -> bool:
        is_included = self.included is None or encoding in (*self.included, "US-ASCII")
        return is_included and encoding not in self._excluded


def _known(labels: Iterable[str]) -> list[str]:
    return [name for name in map(intended_encoding, labels) if name]


def _no_answer() -> DetectionDict:
    return {"encoding": None, "confidence": 0.0, "language": None, "mime_type": None}


def _chardet_name(codec: str, body: Bytes | None) -> str:
    narrower = _NARROWER_NAMES.get(codec)
    if narrower and body is not None and str(body, narrower, "replace") == str(body, codec, "replace"):
        return narrower
    return _NAME_BY_CODEC.get(codecs.lookup(codec).name, codec)
