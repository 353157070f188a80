"""A text response in an archive, as programs and the command's lines see it."""

import re
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import cast

from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import intended_encoding
from unbake._warc.responses import Response
from unbake._web import markup, media_types

_ORIGINAL_TYPE = "unbake-original-content-type"
# A member of the proxy's Unbake-Decision header, which is an RFC 9651 dictionary.
_DECISION_MEMBER = re.compile(r'(\w+)="?([\w.-]+)')


@dataclass(slots=True)
class Capture:
    """One text response or resource. `body` has its chunking and content coding undone."""

    url: str
    detection: Detection
    status: int | None
    content_type: str | None
    truncated: bool
    date: str | None
    record_id: str | None
    payload_digest: str | None
    file: str
    member: str | None  # the WARC file within a WACZ
    offset: int
    body: bytes = field(repr=False)

    @property
    def text(self) -> str:
        """The body, decoded."""
        assert self.detection.encoding
        return decode_as(self.body, self.detection.encoding)

    @property
    def visible_text(self) -> str:
        """Of HTML or XML, what a reader sees, on one line. Of other types, the text."""
        text, essence = self.text, media_types.parse(self.content_type).essence
        return markup.visible_text(text, len(text)) if media_types.is_markup(essence, text) else text

    def as_dict(self) -> dict[str, object]:
        """The line that `unbake warc` prints."""
        return {
            "url": self.url,
            **self.detection.as_dict(),
            "status": self.status,
            "content_type": self.content_type,
            "truncated": self.truncated,
            "file": self.file,
            **({"member": self.member} if self.member else {}),
            "offset": self.offset,
            "date": self.date,
            "record_id": self.record_id,
            "payload_digest": self.payload_digest,
        }


def capture_of(response: Response, file: str, member: str | None) -> Capture | None:
    """None for a binary body. No site memory is used, so the result depends on the record alone."""
    record, content_type, hint = response.record, response.content_type, None
    original = response.http.fields.get(_ORIGINAL_TYPE)
    if original is not None and not _was_transcoded(response):
        # The crawl went through our proxy. The label that it gave is only a hint.
        content_type, hint = original or None, _label_in(content_type)
    found = detect(response.body, content_type=content_type, url=record.url, candidates=hint)
    if found.encoding is None:
        return None
    return Capture(
        record.url,
        found,
        response.http.status,
        content_type,
        not response.is_whole,
        record.fields.get("warc-date"),
        record.fields.get("warc-record-id"),
        record.fields.get("warc-payload-digest"),
        file,
        member,
        record.offset,
        response.body,
    )


def as_the_server_sent_it(response: Response, found: Detection) -> Detection:
    """What a summary counts. Where our proxy transcoded a body, its headers tell what the server sent."""
    if not _was_transcoded(response):
        return found
    fields = response.http.fields
    decision = dict(_DECISION_MEMBER.findall(fields.get("unbake-decision", "")))
    declared = decision.get("declared") or _label_in(fields[_ORIGINAL_TYPE])
    view = found.as_dict() | {"encoding": decision.get("encoding", declared or "UTF-8"), "declared": declared}
    return cast(Detection, SimpleNamespace(**view))


def _was_transcoded(response: Response) -> bool:
    """The proxy names Sec-Fetch-Dest in Vary only for a body that it rewrites for some readers."""
    fields = response.http.fields
    varies = _ORIGINAL_TYPE in fields and "Sec-Fetch-Dest" in fields.get("vary", "")
    return varies and _label_in(response.content_type) == "UTF-8"


def _label_in(content_type: str | None) -> str | None:
    return intended_encoding(media_types.parse(content_type).charset or "")
