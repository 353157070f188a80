"""A document in UTF-8 whose own declaration says so."""

import codecs
import re
from typing import Unpack

from unbake._detection.precedence import Keywords, as_bytes, detect
from unbake._encodings.decoders import Bytes
from unbake._encodings.labels import intended_encoding
from unbake._text.decode import text_of, without_idle_escapes
from unbake._web import html_syntax as syntax
from unbake._web import media_types
from unbake._web.declarations import Declaration, document_declaration
from unbake._web.html_syntax import compiled


def _up_to(name: str) -> re.Pattern[bytes]:
    """Group 1 is all before the next such tag that is real markup, and group 2 is the tag, or empty."""
    start, raw_text = f"<{name}{syntax.NAME_END}", syntax.raw_text("style title textarea xmp")
    other = f"(?!{start})(?:{syntax.SCRIPT}|{raw_text}|{syntax.COMMENT}|{syntax.TAG}|<)"
    return compiled(f"({syntax.any_of('[^<]++', other)})({start}{syntax.TAG_END}|)")


# In each of these patterns, group 2 is the label.
_LABEL = r"""(?:["']|“|”|‘|’|&quot;)?)([\w.:,+-]*)"""
_PROLOG_OR_CSS_RULE = compiled(rf"\A(\s*+(?:<\?xml[^>]*?\sencoding\s*=|@charset)\s*{_LABEL}")
_META_CHARSET = compiled(rf"(\bcharset\s*=\s*{_LABEL}")
# The comment that Python, Ruby and editors read on a file's first two lines.
_CODING_COMMENT = compiled(r"\A((?:[^\n]*+\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*)([\w.-]+)")
# The header of a gettext catalogue.
_PO_HEADER = compiled(r'("(?<![^\n]")Content-Type: *text/plain; *charset=)([\w.:,+-]*)(?=\\n")')

_UP_TO_META, _UP_TO_HEAD = _up_to("meta"), _up_to("head")
_META_TAG = compiled(f"<meta{syntax.TAG_END}")
_DECLARED = Declaration("UTF-8", "document", honoured=True)
_OTHER_PURPOSE = compiled(r"""\s(?:name|property|itemprop)\s*=(?!\s*["']?content-type)""")
# All that may stand before the head's first element. A meta tag ahead of the doctype would bring quirks mode.
_OPENING = rf"{syntax.COMMENT}|<\?xml[^>]*+>|<!doctype[^>]*+>|<(?:html|head){syntax.NAME_END}{syntax.TAG_END}"
_BEFORE_HEAD = compiled(syntax.any_of(rf"\s*+(?:{_OPENING})"))
# Front matter, and the tags of PHP, ASP, Jinja and their like. Each may have to be first in its file.
_TEMPLATE_START = compiled(r"\s*(?:---|\+\+\+|\{[%{#]|<%|<\?(?-i:(?!xml)))")
_HTML_START = re.compile(r"(?is)\s*<.{0,4096}?(?<=<)(?:!doctype html|html|head|meta|title|body)\b")


def to_utf8(body: Bytes, *, mend: bool = False, **hints: Unpack[Keywords]) -> bytes:
    """`body` in UTF-8, with its meta tag, XML prolog or `@charset` made true: for parsers that read those.

    It takes the arguments of `decode`, and like that gives U+FFFD for bad bytes. Binary data is a ValueError.
    """
    body = as_bytes(body)
    found = detect(body, **hints)
    if found.encoding is None:
        raise ValueError("this is binary data, not text")
    sound = without_idle_escapes(body, found.encoding)
    text = text_of(sound, found.encoding, mend=mend, url=hints.get("url"), language=hints.get("language"))
    return kept_bom(body) + as_utf8(text.removeprefix("\ufeff"), hints.get("content_type"))


def kept_bom(body: bytes) -> bytes:
    """The body's UTF-8 BOM, if any. Without it, Excel would read a CSV file in a legacy encoding."""
    return codecs.BOM_UTF8 if body.startswith(codecs.BOM_UTF8) else b""


def as_utf8(text: str, content_type: str | None) -> bytes:
    """The document in UTF-8, declared so. HTML with no label gains one, as browsers do not guess UTF-8."""
    data = _PROLOG_OR_CSS_RULE.sub(_say_utf8, text.encode())
    data = _CODING_COMMENT.sub(_say_utf8_if_label, data)
    if b"\\" in data:  # A catalogue's label ends in \n, and one byte is far quicker to find than the pattern.
        data = _PO_HEADER.sub(_say_utf8_if_label, data, count=1)
    # Going through every tag is slow, so stop at the last one that can be a meta tag with a charset.
    lowered = data.lower()
    last = _META_TAG.match(data, lowered.rfind(b"<meta", 0, lowered.rfind(b"charset") + 1))
    end = last.end() if last else data.find(b">") + 1  # An XML prolog ends at the first ">".
    start, rest = data[:end], data[end:]
    essence = media_types.parse(content_type).essence
    is_html = essence == "text/html" or (essence is None and _HTML_START.match(text))
    # Where there is no type, `detect` follows a meta tag, so a false one must not remain.
    declared = essence is None and not is_html and document_declaration(data)
    if is_html or essence == "application/xhtml+xml" or (declared and declared.encoding != "UTF-8"):
        start = _UP_TO_META.sub(_relabel_meta_tag, start)
    if is_html and not text.isascii() and document_declaration(start, "text/html") != _DECLARED:
        return _add_meta_tag(start + rest)
    return start + rest


def _say_utf8_if_label(match: re.Match[bytes]) -> bytes:
    """For prose, where "# encoding: the next topic" declares nothing."""
    return _say_utf8(match) if intended_encoding(match[2].decode()) else match[0]


def _say_utf8(match: re.Match[bytes]) -> bytes:
    return match[0] if match[2].lower() == b"utf-8" else match[1] + b"utf-8"


def _relabel_meta_tag(found: re.Match[bytes]) -> bytes:
    return found[0] if _OTHER_PURPOSE.search(found[2]) else found[1] + _META_CHARSET.sub(_say_utf8, found[2])


def _add_meta_tag(page: bytes) -> bytes:
    is_template = _TEMPLATE_START.match(page)
    before = (_UP_TO_HEAD if is_template else _BEFORE_HEAD).match(page)
    if not before or (is_template and not before[2]):
        return page  # part of a page whose head is in another file
    tag = b'<meta charset="utf-8" />' if b"xhtml" in before[0].lower() else b'<meta charset="utf-8">'
    return before[0] + tag + page[before.end() :]
