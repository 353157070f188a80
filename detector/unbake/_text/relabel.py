"""A document in UTF-8 whose own declaration says so."""

import codecs
import itertools
import re
from collections.abc import Iterable

from unbake._detection.precedence import as_bytes, detect
from unbake._detection.site_memory import SiteMemory
from unbake._encodings.decoders import Bytes
from unbake._encodings.labels import intended_encoding
from unbake._text.decode import text_of, without_idle_escapes
from unbake._web import html_syntax as syntax
from unbake._web import media_types
from unbake._web.declarations import document_declaration

# In each pattern the label follows the first group.
_QUOTE = r"""(?:["'“”‘’]|&quot;)?"""
_LABEL = r"[\w.:,+-]*"
_PROLOG = rf"\A(\s*<\?xml[^>]*?\sencoding\s*=\s*{_QUOTE}){_LABEL}"
_CSS_RULE = rf"\A(\s*@charset\s*{_QUOTE}){_LABEL}"
# The comment that Python, Ruby and editors read on a file's first two lines.
_CODING_COMMENT = r"\A((?:[^\n]*\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*)[\w.-]+"
# The header of a gettext catalogue.
_PO_HEADER = rf'("(?<![^\n]")Content-Type: *text/plain; *charset=){_LABEL}(?=\\n")'
_META_CHARSET = rf"(\bcharset\s*=\s*{_QUOTE}){_LABEL}"

_PIECES = "|".join(
    (
        f"(?P<meta><meta{syntax.NAME_END}{syntax.TAG_END})",
        f"(?P<head><head{syntax.NAME_END}{syntax.TAG_END})",
        syntax.SCRIPT,
        syntax.raw_text("style title textarea xmp"),
        syntax.COMMENT,
        syntax.TAG,
    )
)
# All that may stand before the head's first element. A meta tag ahead of the doctype would bring quirks mode.
_BEFORE_HEAD = syntax.any_of(
    rf"\s*+(?:{syntax.COMMENT}|<\?xml[^>]*+>|<!doctype[^>]*+>|<(?:html|head){syntax.NAME_END}{syntax.TAG_END})"
)
# Front matter, and the tags of PHP, ASP, Jinja and their like. Each may have to be first in its file.
_TEMPLATE_START = r"\s*(?:---|\+\+\+|\{[%{#]|<%|<\?(?!xml))"
_HTML_START = r"(?is)\s*<.{0,4096}?(?<=<)(?:!doctype html|html|head|meta|title|body)\b"


def to_utf8(
    body: Bytes,
    *,
    content_type: str | None = None,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: SiteMemory | None = None,
    mend: bool = False,
) -> bytes:
    """`body` in UTF-8, with its meta tag, XML prolog or `@charset` made true: for parsers that read those.

    It takes the arguments of `decode`, and like that gives U+FFFD for bad bytes. Binary data is a ValueError.
    """
    body = as_bytes(body)
    found = detect(
        body, content_type=content_type, url=url, language=language, candidates=candidates, memory=memory
    )
    if found.encoding is None:
        raise ValueError("this is binary data, not text")
    sound = without_idle_escapes(body, found.encoding)
    text = text_of(sound, found.encoding, mend=mend, url=url, language=language)
    return kept_bom(body) + as_utf8(text.removeprefix("\ufeff"), content_type)


def kept_bom(body: bytes) -> bytes:
    """A UTF-8 file has its BOM on purpose: spreadsheets need it."""
    return codecs.BOM_UTF8 if body.startswith(codecs.BOM_UTF8) else b""


def as_utf8(text: str, content_type: str | None) -> bytes:
    """The document in UTF-8, declared so. HTML with no label gains one, as browsers do not guess UTF-8."""
    flags = syntax.FLAGS & ~re.DOTALL
    for pattern in (_PROLOG, _CSS_RULE):
        text = re.sub(pattern, _say_utf8, text, count=1, flags=flags)
    for pattern in (_CODING_COMMENT, _PO_HEADER):
        text = re.sub(pattern, _say_utf8_if_label, text, count=1, flags=flags)
    essence = media_types.parse(content_type).essence
    is_html = essence == "text/html" or (essence is None and re.match(_HTML_START, text))
    # Where there is no type, `detect` follows a meta tag, so a false one must not remain.
    if is_html or essence == "application/xhtml+xml" or (essence is None and _is_mislabelled(text)):
        text, is_declared = _relabel_meta_tags(text)
        if is_html and not is_declared and not text.isascii():
            text = _add_meta_tag(text)
    return text.encode()


def _is_mislabelled(text: str) -> bool:
    declaration = document_declaration(text.encode())
    return declaration is not None and declaration.encoding != "UTF-8"


def _say_utf8_if_label(match: re.Match[str]) -> str:
    """A heading such as "# Video encoding: basics" only looks like a declaration."""
    return _say_utf8(match) if intended_encoding(match[0][len(match[1]) :]) else match[0]


def _say_utf8(match: re.Match[str]) -> str:
    return match[0] if match[0][len(match[1]) :].lower() == "utf-8" else match[1] + "utf-8"


def _relabel_meta_tags(text: str) -> tuple[str, bool]:
    def relabel(piece: re.Match[str]) -> str:
        tag = piece["meta"]
        is_label = tag and not re.search(
            r"""(?i)\s(?:name|property|itemprop)\s*=(?!\s*["']?content-type)""", tag
        )
        return re.sub(_META_CHARSET, _say_utf8, tag, flags=syntax.FLAGS) if is_label else piece[0]

    # Going through every tag is slow, so stop at the last one that can be a meta tag with a charset.
    lowered = text.encode().lower()  # A byte's offset is never less than its character's.
    charset = lowered.rfind(b"charset")
    last = lowered.rfind(b"<meta", 0, charset + 1)
    pieces = re.finditer(_PIECES, text, syntax.FLAGS)
    if count := sum(1 for _ in itertools.takewhile(lambda piece: piece.start() <= last, pieces)):
        text = re.sub(_PIECES, relabel, text, count=count, flags=syntax.FLAGS)
    declaration = document_declaration(text[: charset + 1024].encode(), "text/html")
    return text, declaration is not None and declaration.honoured and declaration.encoding == "UTF-8"


def _add_meta_tag(text: str) -> str:
    before = re.match(_BEFORE_HEAD, text, syntax.FLAGS)
    if re.match(_TEMPLATE_START, text):
        before = next((piece for piece in re.finditer(_PIECES, text, syntax.FLAGS) if piece["head"]), None)
    if before is None:
        return text  # part of a page whose head is in another file
    end = before.end()
    is_xhtml = "xhtml" in text[:end].lower()
    return text[:end] + ('<meta charset="utf-8" />' if is_xhtml else '<meta charset="utf-8">') + text[end:]
