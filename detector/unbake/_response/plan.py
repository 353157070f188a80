"""A `Plan` says what to do with one response, what to log, and what its site learns."""

from typing import Literal, NamedTuple

from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._response.exchange import VARY, Fields
from unbake._response.site import Parent, RecordEntry

Action = Literal[
    "labelled", "corrected", "transcoded", "mended", "renamed", "pinned", "refused", "observed", "untouched"
]
Flag = Literal["unsure", "suspect", "mendable"]

_LANGUAGE_BYTES = 128 * 1024  # Only this much of a body is read for its language, to bound the time.
# False once a body is rewritten. With the last three, curl could resume our copy with the server's bytes.
_STALE = {
    *(b"content-encoding", b"content-length", b"content-range", b"transfer-encoding"),
    *(b"content-digest", b"content-md5", b"digest", b"repr-digest", b"unencoded-digest"),
    *(b"accept-ranges", b"etag", b"last-modified"),
}


class Verdict(NamedTuple):
    """What the rules say of a body's encoding."""

    action: Action | None  # None forbids any change. "untouched" needs no label, but may still be mended.
    encoding: str | None
    reason: str
    flag: Flag | None = None

    @property
    def charset(self) -> str | None:
        return None if self.action in (None, "untouched") else self.encoding


def leave(reason: str, encoding: str | None = None, flag: Flag | None = None) -> Verdict:
    """Abstain: the body is not labelled, transcoded or mended."""
    return Verdict(None, encoding, reason, flag)


class Plan(NamedTuple):
    action: Action
    reason: str
    wait_until: float = 0  # seconds. If not 0, ask again when more has come, or once `waited` reaches this
    # What changes
    headers: Fields = ()  # Each replaces those of its name, and an empty value removes them.
    body: bytes | None = None
    status: int | None = None
    describes_other_bytes: bool = False  # A HEAD whose GET may be rewritten loses the _STALE headers too.
    varies: bool = False  # Some readers get a rewritten body.
    charset: str | None = None  # the label in the new Content-Type
    # What is logged
    encoding: str | None = None  # what the server's body is in, as far as we can tell
    flag: Flag | None = None
    declared: str | None = None  # the encoding that its label names, even a mistyped label
    detection: Detection | None = None  # None where no text was examined
    examined: bytes = b""  # the body or its start, inflated
    is_markup: bool = False
    is_by_pin: bool = False
    # What the site learns from a page
    as_parent: Parent | None = None
    entry: RecordEntry | None = None

    @property
    def language(self) -> str | None:
        """The language of the text that the reader gets."""
        if not (self.detection and self.encoding):
            return None
        is_short = len(self.examined) <= _LANGUAGE_BYTES
        if is_short and self.action != "mended" and self.encoding == self.detection.encoding:
            return self.detection.language
        if self.body is None:
            text = decode_as(self.examined[:_LANGUAGE_BYTES], self.encoding)
        else:
            text = decode_as(self.body[:_LANGUAGE_BYTES], self.charset or self.encoding)
        return detect(text.encode("utf-8-sig", "replace")).language

    def edited(self, fields: Fields) -> Fields:
        """The response's header fields, once the plan is carried out. Others keep their bytes and order."""
        for name, value in self.headers:
            fields = _replaced(fields, name, value)
        if self.body is not None or self.describes_other_bytes:
            fields = [field for field in fields if field[0].lower() not in _STALE]
        if self.body is not None:
            fields = with_added(fields, (b"Content-Length", b"%d" % len(self.body)))
        lacks_vary = self.varies and all(value != VARY for _, value in fields)
        return with_added(fields, (b"Vary", VARY)) if lacks_vary else fields


def with_added(fields: Fields, *added: tuple[bytes, bytes]) -> Fields:
    is_lower_case = fields and all(name == name.lower() for name, _ in fields)  # as HTTP/2 demands
    return (*fields, *((name.lower() if is_lower_case else name, value) for name, value in added))


def _replaced(fields: Fields, name: bytes, value: bytes) -> Fields:
    names = [each.lower() for each, _ in fields]
    if name.lower() not in names:
        return with_added(fields, (name, value))
    place = names.index(name.lower())
    others = [field for field in fields if field[0].lower() != name.lower()]
    return (*others[:place], (fields[place][0], value), *others[place:]) if value else others
