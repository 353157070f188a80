"""The record of one decision, as the log, the flow and the terminal show it."""

from typing import Literal, NamedTuple

Action = Literal["labelled", "corrected", "transcoded", "pinned", "observed", "untouched"]
Flag = Literal["unsure", "suspect"]


class Decision(NamedTuple):
    time: float  # seconds since 1970
    site: str
    path: str
    type: str | None
    declared: str | None
    encoding: str | None
    language: str | None
    confidence: float | None
    method: str | None
    action: Action
    flag: Flag | None
    reason: str
    milliseconds: float

    @property
    def changed_the_response(self) -> bool:
        return self.action not in ("observed", "untouched")

    def summary(self) -> str:
        """Such as "GBK 0.998 distribution, labelled: no label in header or document"."""
        confidence = None if self.confidence is None else f"{self.confidence:.3f}"
        finding = " ".join(filter(None, (self.encoding, confidence, self.method)))
        return ", ".join(filter(None, (finding, self.action, self.flag))) + f": {self.reason}"
