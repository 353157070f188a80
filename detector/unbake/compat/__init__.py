"""chardet's interface. Switch with `from unbake import compat as chardet`."""

from collections.abc import Iterable

from unbake._detection import precedence
from unbake._encodings.decoders import Bytes
from unbake.compat import universaldetector
from unbake.compat._results import MINIMUM_THRESHOLD, AllowedCodecs, DetectionDict, DetectionResult
from unbake.compat.universaldetector import UniversalDetector

__all__ = [
    "DEFAULT_MAX_BYTES",
    "MINIMUM_THRESHOLD",
    "DetectionDict",
    "DetectionResult",
    "UniversalDetector",
    "__version__",
    "detect",
    "detect_all",
    "universaldetector",
]
# That of the chardet whose interface this is, since programs look at it to learn what they can call.
__version__ = "7.8.0"
DEFAULT_MAX_BYTES = 200_000  # Programs read this much of a file before they call `detect`.


def detect(
    byte_str: Bytes,
    *_: object,
    include_encodings: Iterable[str] | None = None,
    exclude_encodings: Iterable[str] | None = None,
    **_tuning: object,
) -> DetectionDict:
    """The best answer. chardet's other arguments are taken and ignored."""
    allowed = AllowedCodecs(include_encodings, exclude_encodings)
    return next(allowed.results(precedence.detect(byte_str, candidates=allowed.likely)))


def detect_all(
    byte_str: Bytes,
    ignore_threshold: bool = False,
    *_: object,
    include_encodings: Iterable[str] | None = None,
    exclude_encodings: Iterable[str] | None = None,
    **_tuning: object,
) -> list[DetectionDict]:
    """The likely answers, best first, or with `ignore_threshold` all that were weighed."""
    allowed = AllowedCodecs(include_encodings, exclude_encodings)
    best, *others = allowed.results(precedence.detect(byte_str, candidates=allowed.likely))
    return [best, *(other for other in others if ignore_threshold or other["confidence"] > MINIMUM_THRESHOLD)]
