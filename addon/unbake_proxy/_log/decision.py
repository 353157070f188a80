"""The record of one decision, as the log, the flow and the terminal show it."""

import time
from typing import Literal, NamedTuple, cast

from unbake._for_proxy import Action, Exchange, Flag, Plan, written_label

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
    role: Role = "page"  # only pages count toward a site's encoding and language

    @property
    def changed_the_response(self) -> bool:
        return self.action not in ("observed", "untouched")

    @property
    def had_a_sound_label(self) -> bool:
        """Whether the response's own label or BOM was right."""
        fits = self.declared == self.encoding and self.flag != "suspect"
        is_overruled = self.method == "pin" and self.flag == "suspect"
        return self.method == "bom" or bool(self.declared and (fits or is_overruled))

    @property
    def needs_attention(self) -> bool:
        """Whether the page belongs on its site's list of flagged pages. A corrected label does not."""
        is_fixed = self.flag == "suspect" and self.changed_the_response and self.action != "pinned"
        return bool(self.flag) and not is_fixed and self.role != "error"

    def summary(self) -> str:
        """Such as "GBK 0.998 distribution, labelled: no label in header or document"."""
        # A corrected label is not called suspect here, since `sites` does not count it as flagged.
        outcome = f"{self.action}, {self.flag}" if self.needs_attention else self.action
        confidence = f"{self.confidence:.3f}" if self.confidence is not None and self.encoding else None
        finding = " ".join(filter(None, (self.encoding, confidence, self.method)))
        return f"{finding}, {outcome}: {self.reason}" if finding else f"{outcome}: {self.reason}"


class Entry(NamedTuple):
    """A decision in the log's queue."""

    decision: Decision
    query: str = ""  # It tells one page's flag from another's, and is not stored.
    is_row: bool = True  # If false, the decision only adds to its site's totals, and its path is not stored.


def decision_of(site: str, exchange: Exchange, plan: Plan, seconds: float, *, is_row: bool) -> Decision:
    role, found = _role(exchange), plan.detection
    label = written_label(plan.examined, exchange.media.value) if plan.declared and is_row else None
    language = confidence = method = None
    if found and plan.is_by_pin:
        method = "pin" if plan.encoding else None
    elif found:
        method, confidence = found.method, round(found.confidence, 4)
    if is_row or role == "page":
        language = plan.language
    return Decision(
        time.time(), site, exchange.path, exchange.media.essence, plan.declared, plan.encoding, language,
        confidence, method, plan.action, plan.flag, plan.reason, round(seconds * 1000, 3), label, role,
    )  # fmt: skip


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def _role(exchange: Exchange) -> Role:
    kind, reader = exchange.media.kind, exchange.reader.name
    if exchange.status >= 400:
        return "error"
    if reader == "download" or exchange.is_attachment or not exchange.media.is_text:
        return "download"
    return cast(Role, reader) if kind == "page" and reader in ("script", "track", "data") else kind
