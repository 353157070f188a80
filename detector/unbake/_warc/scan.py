"""Scans a byte range of an archive, and gives JSON lines, counts and a corrected copy."""

from dataclasses import dataclass, field
from typing import BinaryIO

from unbake._detection.filters import TextFilter
from unbake._summary import CrawlSummary
from unbake._text.output import json_line
from unbake._warc.archive import Archive, Record
from unbake._warc.captures import Capture, as_the_server_sent_it, capture_of
from unbake._warc.copy import Move, write_corrected, write_unchanged
from unbake._warc.correction import Correction, correction_for
from unbake._warc.responses import BrokenRecordError, Response, http_head, is_capture, text_response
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
    moves: list[Move] = field(default_factory=list)  # for the index of a WACZ

    def add(self, other: "Findings") -> None:
        self.damage += other.damage
        self.summary.merge(other.summary)
        self.moves += other.moves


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
        for item, span in archive.read(start, stop):
            response = correction = None
            try:
                response = text_response(item)
                if copy and span and isinstance(item, Record):
                    correction = self._correction(item, response)
            except BrokenRecordError as error:
                findings.damage.append(error.message(self.member))
            if copy and span and correction:
                assert isinstance(item, Record)
                move = write_corrected(copy, item, span, correction, is_gzip=archive.is_gzip)
                if self.member:
                    findings.moves.append(move)
            elif copy and span:
                write_unchanged(copy, span)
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
                lines.write(json_line(self._fields(capture, bool(correction) if copy else None)))
        return findings

    def _correction(self, record: Record, response: Response | None) -> Correction | None:
        if self.revisits and record.kind == "revisit":
            return self.revisits.get(Revisit.of(record, http_head(record)))
        if not response and is_capture(record):
            http = http_head(record)
            if "content-disposition" in http.fields:  # A download's file name may need correcting.
                response = Response(record, http, None, b"", False)
        return correction_for(response, self.options.min_confidence) if response else None

    def _fields(self, capture: Capture, is_corrected: bool | None) -> dict[str, object]:
        fields = capture.as_dict()
        if is_corrected is not None:
            fields["corrected"] = is_corrected
        if self.options.with_text:
            fields["text"] = capture.text
        if self.options.with_visible_text:
            fields["visible_text"] = capture.visible_text
        return fields
