"""The head of a WARC record or an HTTP response: a first line, fields, and a blank line."""

import re
from collections.abc import Callable, Mapping
from typing import BinaryIO

from unbake._response.exchange import Fields

# Bytes. Nearly every head fits the first; servers and browsers refuse one well short of the second.
_USUAL_HEAD_BYTES, _MAX_HEAD_BYTES = 4 << 10, 1 << 20
_END = re.compile(rb"\n[ \t\r]*\n")
_FIELD_START = re.compile(rb"(?<!\r)(?=\r*\n[^ \t])")
_FOLD = re.compile(r"\r{0,2}\n[ \t]+")


def read(stream: BinaryIO, start: int, stop: int) -> bytes:
    """The head at `start`, with its blank line if it has one before `stop`."""
    for size in (_USUAL_HEAD_BYTES, _MAX_HEAD_BYTES):
        stream.seek(start)
        data = stream.read(min(size, stop - start))
        if end := _END.search(data):
            return data[: end.end()]
    return data


def fields_of(head: bytes, *, join_repeats: bool) -> dict[str, str]:
    """The values by lower-case name. Of a repeated field: all, joined by commas, or else the first."""
    text = head.decode() if head.isascii() else "\n".join(map(text_of, head.split(b"\n")))
    if "\n " in text or "\n\t" in text:
        text = _FOLD.sub(" ", text)
    fields: dict[str, str] = {}
    for line in text.split("\n")[1:]:
        name, colon, value = line.partition(":")
        if colon:
            if (name := name.rstrip().lower()) not in fields:
                fields[name] = value.strip()
            elif join_repeats:
                fields[name] += ", " + value.strip()
    return fields


def text_of(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1")


def edited(head: bytes, edit: Callable[[Fields], Fields]) -> bytes:
    """The head with the fields that `edit` returns. An unchanged field keeps its bytes, spaces and all."""
    lines = head.rstrip(b" \t\r\n")
    first, *written = _FIELD_START.split(lines)
    fields = list(map(_field, written))
    spellings = dict(zip(fields, written, strict=True))
    line_end = b"\r\n" if b"\r\n" in head else b"\n"
    new = (spellings.get(field) or line_end + b": ".join(field) for field in edit(fields))
    return b"".join([first, *new, head[len(lines) :]])


def raw_fields(head: bytes) -> Fields:
    return list(map(_field, _FIELD_START.split(head.rstrip(b" \t\r\n"))[1:]))


def with_fields(head: bytes, values: Mapping[str, str]) -> bytes:
    """The head with these values. A field that it has keeps its place, and a new one goes last."""

    def edit(fields: Fields) -> Fields:
        new = {name.lower().encode(): (name.encode(), value.encode()) for name, value in values.items()}
        kept = [(name, new.pop(name.lower(), (name, value))[1]) for name, value in fields]
        return [*kept, *new.values()]

    return edited(head, edit)


def _field(line: bytes) -> tuple[bytes, bytes]:
    name, _, value = line.partition(b":")
    return name.strip(), b" ".join(part.strip() for part in value.split(b"\n")).strip()
