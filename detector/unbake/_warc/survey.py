"""The work itself: from a stretch of an archive to lines, counts and a corrected copy."""

from dataclasses import dataclass, field
from typing import BinaryIO

import unbake
from unbake._detection.filters import TextFilter
from unbake._encodings.decoders import decode_as
from unbake._text.output import detection_fields, json_line
from unbake._warc.archive import Archive, Damage, Record
from unbake._warc.correction import Copy, needs_correction
from unbake._warc.responses import Response, UnreadableBodyError, text_response
from unbake._warc.summary import CrawlSummary


@dataclass(frozen=True)
class Options:
    with_text: bool
    as_summary: bool
    min_confidence: float
    wanted: TextFilter


@dataclass
class Findings:
    damage: list[Damage] = field(default_factory=list)
    summary: CrawlSummary = field(default_factory=CrawlSummary)

    def merge(self, other: "Findings") -> None:
        self.damage += other.damage
        self.summary.merge(other.summary)


@dataclass(frozen=True)
class Survey:
    name: str  # of the archive, as the lines give it
    options: Options

    def run(
        self, archive: Archive, start: int, stop: int, lines: BinaryIO, copy: BinaryIO | None
    ) -> Findings:
        findings = Findings(summary=CrawlSummary(self.options.min_confidence))
        writer = None if copy is None else Copy(copy, is_gzip=archive.is_gzip)
        for item in archive.read(start, stop):
            if isinstance(item, Damage):
                findings.damage.append(item)
            else:
                self._take(item, findings, lines, writer)
        return findings

    def _take(self, record: Record, findings: Findings, lines: BinaryIO, copy: Copy | None) -> None:
        is_corrected = False
        try:
            response = text_response(record)
        except UnreadableBodyError as error:
            findings.damage.append(Damage(record.offset, f"{record.url}: {error}"))
            response = None
        if response:
            found = unbake.detect(response.body, content_type=response.content_type, url=record.url)
            if copy and found.encoding and needs_correction(response, found, self.options.min_confidence):
                copy.correct(response, found.encoding)
                is_corrected = True
            if found.encoding and self.options.wanted.allows(response.body, found, response.content_type):
                if self.options.as_summary:
                    findings.summary.add(
                        record.url or "", found, status=response.status, content_type=response.content_type
                    )
                else:
                    lines.write(self._line(response, found, is_corrected if copy else None))
        if copy and not is_corrected:
            copy.keep(record)

    def _line(self, response: Response, found: unbake.Detection, is_corrected: bool | None) -> bytes:
        fields = {
            "url": response.record.url,
            **detection_fields(found),
            "status": response.status,
            "content_type": response.content_type,
            "truncated": not response.is_whole,
            "file": self.name,
            "offset": response.record.offset,
        }
        if is_corrected is not None:
            fields["corrected"] = is_corrected
        if self.options.with_text and found.encoding:
            fields["text"] = decode_as(response.body, found.encoding)
        return json_line(fields)
