"""The answer that callers get."""

from typing import Any, NamedTuple

from unbake._detection.confidence import CURVE, probabilities
from unbake._detection.old_pickles import answers_in
from unbake._detection.priors import NOTHING_KNOWN, Hints
from unbake._encodings.decoders import codec_for
from unbake._methods.engine import RawAnswer
from unbake._methods.model import load_model

_UNKNOWN = "?"  # not worked out yet


class Candidate(NamedTuple):
    encoding: str | None
    confidence: float


# Pickles name a class by its module, and only the public one is sure to last.
Candidate.__module__ = "unbake"


class Detection:
    """What a body's encoding is, and how sure that is. Its public attributes are read-only.

    It keeps the body, to work out `language` and `codec` when they are first asked for. The names with an
    underscore are hidden from users, but the rest of the library reads them. Only this class writes them.
    """

    __module__ = "unbake"
    __slots__ = (
        *("_encoding", "_method", "_margin", "_answers", "_is_settled", "_sample"),
        *("_body", "_hints", "_declared"),
        *("_language", "_codec", "_candidates"),
    )

    def __init__(
        self,
        encoding: str | None,
        method: str,
        margin: int,
        answers: tuple[RawAnswer, ...] = (),
        is_settled: bool = False,
        sample: bytes = b"",
    ) -> None:
        self._encoding = encoding
        self._method = method
        self._margin = margin  # over "none of these": see confidence.py
        self._answers = answers  # the model's ranking, best first, if it made one
        self._is_settled = is_settled  # more of the body could not change the answer
        self._sample = sample  # the words that the ranking read
        # The steps of a detection make several answers. Only the final one gets these, from `_finish`.
        self._body = b""
        self._hints = NOTHING_KNOWN
        self._declared: str | None = None
        # These are worked out on first use.
        self._language: str | None = _UNKNOWN
        self._codec: str | None = _UNKNOWN
        self._candidates: tuple[Candidate, ...] = ()

    def _finish(self, body: bytes, hints: Hints, declared: str | None) -> None:
        self._body, self._hints, self._declared = body, hints, declared

    def _with_margin_at_most(self, limit: int) -> "Detection":
        margin = min(self._margin, limit - CURVE.noise_bonus if self._answers else limit)
        return Detection(self._encoding, self._method, margin, self._answers, self._is_settled, self._sample)

    @property
    def encoding(self) -> str | None:
        """The WHATWG name, else the IANA name. "US-ASCII" for ASCII, and None for binary data."""
        return self._encoding

    @property
    def method(self) -> str:
        """What decided: bom, header, document, ascii, binary, coding-scheme, distribution or sequence."""
        return self._method

    @property
    def declared(self) -> str | None:
        """The encoding that the header, or else the document, names, whether or not that is true."""
        return self._declared

    @property
    def confidence(self) -> float:
        """The probability that this answer shows the right text."""
        return self.candidates[0].confidence

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """This answer and its rivals, best first. Encodings that give the same text count as one."""
        if not self._candidates:
            rivals = [load_model().encodings[number] for _, number, _, _ in self._answers[1:]]
            chances = probabilities(self._margin, self._answers, sample=self._sample)
            self._candidates = tuple(map(Candidate, (self._encoding, *rivals), chances))
        return self._candidates

    @property
    def codec(self) -> str | None:
        """A Python codec that decodes this body as a browser does."""
        if self._codec == _UNKNOWN:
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

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the answers as plain values, and nothing of the body or the model."""
        answers = {name: getattr(self, name) for name in ("method", "declared", "codec", "language")}
        return answers | {"candidates": list(map(tuple, self.candidates))}

    def __setstate__(self, state: dict[str, Any] | tuple[None, dict[str, Any]]) -> None:
        if isinstance(state, tuple):  # from unbake 1.0
            state = answers_in(state[1])
        candidates = tuple(map(Candidate._make, state["candidates"]))
        Detection.__init__(self, candidates[0].encoding, state["method"], 0)
        self._candidates = candidates
        self._declared, self._codec, self._language = state["declared"], state["codec"], state["language"]
