"""Scans a byte range of an archive, and gives JSON lines, counts and a corrected copy."""

from dataclasses import dataclass, field
from typing import BinaryIO

from unbake._detection.filters import TextFilter
from unbake._summary import CrawlSummary
from unbake._text.output import json_line
from unbake._warc.archive import Archive, Damage, Record, Span
from unbake._warc.captures import Capture, as_the_server_sent_it, capture_of
from unbake._warc.copy import Copy, Move, Replacement
from unbake._warc.correction import DigestError, corrected, correction_for
from unbake._warc.responses import Response, UnreadableBodyError, http_head, is_capture, text_response
from unbake._warc.revisits import Corrections, Revisit


@dataclass(frozen=True)
class Options:
    with_text: bool = False
    with_visible_text: bool = False
    as_summary: bool = False
    min_confidence: float = 0.99
    wanted: TextFilter = field(default_factory=TextFilter)


@dataclass
class Findings:
    damage: list[str] = field(default_factory=list)
    summary: CrawlSummary = field(default_factory=CrawlSummary)
    moves: list[Move] = field(default_factory=list)
    progress: float = 0  # the share of the archive that was scanned

    def merge(self, other: "Findings") -> None:
        self.damage += other.damage
        self.summary.merge(other.summary)
        self.progress += other.progress


@dataclass(frozen=True)
class Scan:
    name: str  # of the archive, as the lines give it
    options: Options
    member: str | None = None  # of a WACZ
    revisits: Corrections | None = None

    def run(
        self, archive: Archive, start: int, stop: int, lines: BinaryIO, copy: BinaryIO | None
    ) -> Findings:
        findings = Findings(summary=CrawlSummary(self.options.min_confidence))
        writer = None if copy is None else Copy(copy, is_gzip=archive.is_gzip)
        for item, span in archive.read(start, stop):
            response = self.read(item, findings.damage)
            is_corrected = self._copy(item, span, response, writer, findings) if writer else None
            if not (response and (capture := capture_of(response, self.name, self.member))):
                continue
            if not self.options.wanted.allows(capture.body, capture.detection, capture.content_type):
                continue
            if self.options.as_summary:
                found = as_the_server_sent_it(response, capture.detection)
                findings.summary.add(
                    capture.url, found, status=capture.status, content_type=capture.content_type
                )
            else:
                lines.write(json_line(self._fields(capture, is_corrected)))
        return findings

    def read(self, item: Record | Damage | None, damage: list[str]) -> Response | None:
        """The item's text response, if it has one. If it is broken, a message is added to `damage`."""
        if isinstance(item, Damage):
            damage.append(self._message(*item))
        elif item:
            try:
                return text_response(item)
            except UnreadableBodyError as error:
                damage.append(self._message(item.offset, f"{item.url}: {error}"))
        return None

    def _copy(
        self,
        item: Record | Damage | None,
        span: Span | None,
        response: Response | None,
        writer: Copy,
        findings: Findings,
    ) -> bool:
        """Write the item to the copy, and return whether it was corrected."""
        if span is None:
            return False
        if isinstance(item, Record):
            try:
                if replacement := self._replacement(item, response):
                    findings.moves.append(writer.replace(item, span, replacement))
                    return True
            except DigestError as error:
                findings.damage.append(self._message(item.offset, f"{item.url}: {error}"))
        writer.keep(span)
        return False

    def _replacement(self, record: Record, response: Response | None) -> Replacement | None:
        if not response and is_capture(record):  # A download's file name may need correcting.
            http = http_head(record)
            response = (
                Response(record, http, None, b"", False) if "content-disposition" in http.fields else None
            )
        if response and (correction := correction_for(response, self.options.min_confidence)):
            return corrected(record, response.http, correction)
        if self.revisits and record.kind == "revisit":
            http = http_head(record)
            if correction := self.revisits.get(Revisit.of(record, http)):
                return corrected(record, http, correction)
        return None

    def _message(self, offset: int, reason: str) -> str:
        return f"broken record at offset {offset}{f' of {self.member}' if self.member else ''}: {reason}"

    def _fields(self, capture: Capture, is_corrected: bool | None) -> dict[str, object]:
        fields = capture.as_dict()
        if is_corrected is not None:
            fields["corrected"] = is_corrected
        if self.options.with_text:
            fields["text"] = capture.text
        if self.options.with_visible_text:
            fields["visible_text"] = capture.visible_text
        return fields
