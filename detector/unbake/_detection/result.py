"""The answer that callers get."""

from typing import NamedTuple

from unbake._detection.confidence import confidence_of, probabilities
from unbake._detection.priors import Hints
from unbake._detection.verdict import Verdict
from unbake._methods.model import load_model

_UNKNOWN = "?"


class Candidate(NamedTuple):
    encoding: str | None
    confidence: float


class Detection:
    """What a body's encoding is, and how sure that is. It cannot be changed.

    It keeps the body, to work out `language` and `codec` when they are first asked for.
    """

    __slots__ = ("_body", "_codec", "_declared", "_hints", "_language", "_verdict")

    def __init__(self, body: bytes, verdict: Verdict, hints: Hints, declared: str | None = None) -> None:
        self._body = body
        self._verdict = verdict
        self._hints = hints
        self._declared = declared
        self._language: str | None = _UNKNOWN
        self._codec: str | None = _UNKNOWN

    @property
    def encoding(self) -> str | None:
        """The WHATWG name, else the IANA name. "US-ASCII" for ASCII, and None for binary data."""
        return self._verdict[0]

    @property
    def method(self) -> str:
        """What decided: bom, header, document, ascii, binary, coding-scheme, distribution or sequence."""
        return self._verdict.method

    @property
    def declared(self) -> str | None:
        """The encoding that the header, or else the document, names, whether or not that is true."""
        return self._declared

    @property
    def confidence(self) -> float:
        """The probability that this answer shows the right text."""
        return confidence_of(self._verdict)

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """This answer and its rivals, best first. Encodings that give the same text count as one."""
        names = [self.encoding, *(load_model().encodings[answer[1]] for answer in self._verdict.answers[1:])]
        return tuple(map(Candidate, names, probabilities(self._verdict)))

    @property
    def codec(self) -> str | None:
        """A Python codec that decodes this body as a browser does."""
        if self._codec == _UNKNOWN:
            from unbake._encodings.decoders import codec_for

            self._codec = self.encoding and codec_for(self._body, self.encoding)
        return self._codec

    @property
    def language(self) -> str | None:
        """The BCP 47 tag of the visible text, or None where that is in no language that we know."""
        if self._language == _UNKNOWN:
            from unbake._detection.language import language_of

            self._language = self.encoding and language_of(self._body, self.encoding, self._hints)
        return self._language

    def as_dict(self) -> dict[str, str | float | None]:
        """The answer as plain values, ready for JSON."""
        return {
            "encoding": self.encoding,
            "declared": self.declared,
            "language": self.language,
            "confidence": round(self.confidence, 4),
            "method": self.method,
        }

    def _key(self) -> tuple[object, ...]:
        return self.method, self.declared, self.candidates

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detection) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return (
            f"Detection(encoding={self.encoding!r}, confidence={self.confidence:.4f}, method={self.method!r})"
        )

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        """A pickle holds the answers and not the body."""
        lazy = {"_body": b"", "_codec": self.codec, "_language": self.language}
        return None, {name: getattr(self, name) for name in self.__slots__} | lazy
