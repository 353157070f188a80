"""A page less what its reader never sees. Comments, scripts and addresses are often pasted in."""

import re

REACH = 1 << 17  # bytes outside comments, scripts and styles. The rest of a page is left as it is
MOST_HIDDEN = 512  # comments, scripts and styles, or tags between two of them. Both limits bound the time

_HTML = re.compile(
    rb"<(?:!--|(?:!doctype html|html|head|body|meta|title|link|script|style|div|table|form|p|br|a|h\d)"
    rb"[\s/>])",
    re.IGNORECASE,
)
_HIDDEN_START = re.compile(rb"<(?:!(?=--)|(?i:script|style)(?=[\s/>]))")
_HIDDEN_ENDS = {
    b"<!": re.compile(rb"--!?>"),
    b"<script": re.compile(rb"</(?i:script)[^<>]{0,64}>"),
    b"<style": re.compile(rb"</(?i:style)[^<>]{0,64}>"),
}
_NON_ASCII_TAG = re.compile(rb"<[A-Za-z][^<>\x80-\xff]*+[\x80-\xff][^<>]*+>")
_SHOWN_ATTRIBUTE = re.compile(
    rb"""\s(?:alt|title|value|placeholder|label)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+))""",
    re.IGNORECASE,
)


def without_hidden_text(body: bytes) -> bytes:
    """The body itself, unless it is a page with non-ASCII bytes that are not shown."""
    if not _HTML.search(body, 0, 1024):
        return body
    kept, position, room, has_changed = [], 0, REACH, False
    for _ in range(MOST_HIDDEN):
        opening = _HIDDEN_START.search(body, position, position + room)
        end = opening.start() if opening else position + room
        text = body[position:end]
        if not text.isascii():
            text, tags = _NON_ASCII_TAG.subn(_shown_attributes, text, count=MOST_HIDDEN)
            has_changed |= tags > 0
        kept.append(text)
        room -= end - position
        position = end
        if not opening:
            break
        closing = _HIDDEN_ENDS[opening[0].lower()].search(body, opening.end())
        position = closing.end() if closing else len(body)
        has_changed = has_changed or not body[end:position].isascii()
    return b" ".join([*kept, memoryview(body)[position:]]) if has_changed else body


def _shown_attributes(tag: re.Match[bytes]) -> bytes:
    return b" %b " % b" ".join(map(b"".join, _SHOWN_ATTRIBUTE.findall(tag[0])))
