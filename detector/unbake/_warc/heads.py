"""The head of a WARC record or an HTTP response: a first line, fields, and a blank line."""

import re
from collections.abc import Mapping
from typing import BinaryIO

# Bytes. Nearly every head fits the first; servers and browsers refuse one well short of the second.
USUAL_HEAD_BYTES, _MAX_HEAD_BYTES = 4 << 10, 1 << 20
_END = re.compile(rb"\n[ \t\r]*\n")
_FOLD = re.compile(r"\r{0,2}\n[ \t]+")


def read(stream: BinaryIO, start: int, stop: int) -> bytes:
    """The head at `start`, with its blank line if it has one before `stop`."""
    for size in (USUAL_HEAD_BYTES, _MAX_HEAD_BYTES):
        stream.seek(start)
        data = stream.read(min(size, stop - start))
        if end := _END.search(data):
            return data[: end.end()]
    return data


def fields_of(head: bytes, *, join_repeats: bool) -> dict[str, str]:
    """The values by lower-case name. Of a repeated field: all, joined by commas, or else the first."""
    try:
        text = head.decode()
    except UnicodeDecodeError:
        text = "\n".join(map(text_of, head.split(b"\n")))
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


def with_fields(head: bytes, fields: Mapping[str, str | None]) -> bytes:
    """Set or remove fields. The others keep their bytes and order, which a parser and writer would not."""
    lines = head.rstrip(b" \t\r\n")
    ending, line_end = head[len(lines) :], b"\r\n" if b"\r\n" in head else b"\n"
    for name, value in fields.items():
        pattern = rb"(?i)\r{0,2}\n(%b)[ \t]*:[^\r\n]*(?:\r{0,2}\n[ \t][^\r\n]*)*" % name.encode()
        before, *rest = re.split(pattern, lines)
        spelling = rest[0] if rest else name.encode()
        field = b"" if value is None else b"%b%b: %b" % (line_end, spelling, value.encode())
        lines = b"".join([before, field, *rest[1::2]])
    return lines + ending
