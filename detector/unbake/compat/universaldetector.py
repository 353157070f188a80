"""chardet's module of this name."""

from collections.abc import Iterable

from unbake._detection.pieces import Detector
from unbake._encodings.decoders import Bytes
from unbake.compat._results import MINIMUM_THRESHOLD, AllowedCodecs, DetectionDict, no_answer

__all__ = ["UniversalDetector"]


class UniversalDetector:
    """Takes a body in chunks: `feed` until `done`, then `close`."""

    MINIMUM_THRESHOLD = MINIMUM_THRESHOLD

    def __init__(
        self,
        *_: object,
        include_encodings: Iterable[str] | None = None,
        exclude_encodings: Iterable[str] | None = None,
        **_tuning: object,
    ) -> None:
        self._allowed = AllowedCodecs(include_encodings, exclude_encodings)
        self.reset()

    def reset(self) -> None:
        self._detector = Detector(candidates=self._allowed.likely)
        self.done = False
        self.result = no_answer()

    def feed(self, byte_str: Bytes) -> None:
        if not self.done:
            self._detector.feed(byte_str)
            if self._detector.done:
                self.close()

    def close(self) -> DetectionDict:
        if not self.done:
            self.done = True
            self.result = next(self._allowed.results(self._detector.close()))
        return self.result
