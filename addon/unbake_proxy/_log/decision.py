"""The record of one decision, as the log, the flow and the terminal show it."""

from typing import Literal, NamedTuple

from unbake._for_proxy import Action, Flag

Role = Literal["page", "script", "style", "feed", "data", "track", "download", "error"]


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
    label: str | None = None  # the charset as the server wrote it
    role: Role = "page"  # only pages speak for a site's encoding and language

    @property
    def changed_the_response(self) -> bool:
        return self.action not in ("observed", "untouched")

    @property
    def had_a_sound_label(self) -> bool:
        """Whether the response named its own encoding truly."""
        if self.method == "bom":
            return True
        if not self.declared:
            return False
        return self.overruled_a_sound_page or (self.declared == self.encoding and self.flag != "suspect")

    @property
    def overruled_a_sound_page(self) -> bool:
        """Whether a pin went against a label that fits, or against valid UTF-8."""
        return self.method == "pin" and self.flag == "suspect"

    def summary(self) -> str:
        """Such as "GBK 0.998 distribution, labelled: no label in header or document"."""
        outcome = f"{self.action}, {self.flag}" if self.flag else self.action
        if self.confidence is not None and self.encoding:
            return f"{self.encoding} {self.confidence:.3f} {self.method}, {outcome}: {self.reason}"
        finding = " ".join(filter(None, (self.encoding, self.method)))
        return f"{finding}, {outcome}: {self.reason}" if finding else f"{outcome}: {self.reason}"
