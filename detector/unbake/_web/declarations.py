"""The encoding that a response claims: in its header, a meta tag, an XML prolog or a CSS rule.

https://html.spec.whatwg.org/multipage/parsing.html#determining-the-character-encoding
"""

import functools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from unbake._encodings.decoders import Bytes
from unbake._encodings.labels import browser_encoding, intended_encoding
from unbake._encodings.table import ENCODINGS
from unbake._web import html_syntax as syntax
from unbake._web import media_types
from unbake._web.byte_order_marks import BROWSER_BOMS, bom_encoding
from unbake._web.html_syntax import compiled

# Bytes. Browsers take a meta tag that starts this early wherever it stands, and a later one only in the head.
_PRESCAN_BYTES = 1024
# Browsers set no limit on the head. Ours bound the time that hostile markup can take.
_MOST_HEAD_BYTES = 1 << 20
_MOST_META_TAGS = 1000
_LONGEST_META_BYTES = 4096

_WIDE_PROLOGS = {b"<\0?\0x\0": "UTF-16LE", b"\0<\0?\0x": "UTF-16BE"}
_SNIFFED_TYPES = (None, *media_types.UNKNOWN)
_WRITTEN_LABEL = rb"(?i:charset|encoding)\s*[=:\"]\W{0,4}([\w.:-]{1,40})"
_WRITTEN_BYTES = 8192  # It only serves the log, so a later label is not worth a longer search.


class Declaration(NamedTuple):
    """An encoding that a response claims. It is `honoured` if a browser would decode the body with it."""

    encoding: str
    source: Literal["header", "document"]
    honoured: bool


class Labels(NamedTuple):
    """All that a response claims about its encoding."""

    ranked: tuple[Declaration, ...]  # the header's and the document's, in a browser's order of precedence
    followed: Declaration | None  # the label that a browser decodes with
    ignored: Declaration | None  # where it follows none, the first label that it cannot use


class _Label(NamedTuple):
    """One label in a document."""

    by_browser: str | None  # what a browser takes from it, which may be "replacement"
    meant: str | None  # what its writer meant, as a key of ENCODINGS


def declared_encoding(body: Bytes) -> str | None:
    """The WHATWG name of the encoding that a browser finds in the document itself, or None.

    A BOM comes first, then a meta tag, then an XML prolog or `@charset`. A meta tag inside a script or style
    counts last of all, and only in the first 1,024 bytes, where the HTML standard's prescan sees it.
    """
    if isinstance(body, str):
        raise TypeError("pass the document's bytes, not a str: text has been decoded already")
    start = bytes(body[:_PRESCAN_BYTES])
    if encoding := bom_encoding(start, BROWSER_BOMS):
        return encoding
    for labels in (_labels(body, None), _meta_labels(start, _IN_PRESCAN)):
        for label in labels:
            if label.by_browser:
                return label.by_browser
    return None


def find_labels(body: bytes, content_type: str | None, document_type: str | None) -> Labels:
    """The labels of the header and of a document of this type. The header wins unless it is mistyped."""
    header, blanks_page = _header_label(content_type)
    document = document_declaration(body, document_type) if body else None
    ranked = tuple(label for label in (header, document) if label)
    if header and document and document.honoured and not header.honoured:
        ranked = (document, header)
    if ranked and ranked[0].honoured and not blanks_page:
        return Labels(ranked, ranked[0], None)
    return Labels(ranked, None, header or document)


@media_types.cached
def _header_label(content_type: str | None) -> tuple[Declaration | None, bool]:
    """The label, and whether it makes a browser show one U+FFFD for the page, as hz-gb-2312 does."""
    label = media_types.parse(content_type).charset
    by_browser = browser_encoding(label or "")
    if by_browser and by_browser in ENCODINGS:
        return Declaration(by_browser, "header", honoured=True), False
    # Browsers see no charset in "text/html, charset=gbk" or "text/html; charset = gbk".
    if label is None and (mistyped := re.search(r"(?i)\bcharset\s*[=:]([^;]*)", content_type or "")):
        label = mistyped[1]
    meant = intended_encoding(label or "")
    return Declaration(meant, "header", honoured=False) if meant else None, by_browser == "replacement"


def document_declaration(body: Bytes, content_type: str | None = None) -> Declaration | None:
    """What a document of this type claims: the label that a browser takes, else the first that it misses."""
    missed = None
    for by_browser, meant in _labels(body, media_types.parse(content_type).essence):
        if by_browser and by_browser in ENCODINGS:
            return Declaration(by_browser, "document", honoured=True)
        if by_browser:  # "replacement": the browser looks no further, and shows one U+FFFD
            missed = meant
            break
        missed = missed or meant
    return Declaration(missed, "document", honoured=False) if missed else None


def written_label(body: bytes, content_type: str | None) -> str | None:
    """The first label in the header or near the document's start, as the server spelt it."""
    found = re.search(_WRITTEN_LABEL, (content_type or "").encode(errors="replace"))
    found = found or re.search(
        rb"(?:<meta|<\?xml|@)[^<>]*?" + _WRITTEN_LABEL, body[:_WRITTEN_BYTES], re.IGNORECASE
    )
    return found[1].decode() if found else None


def head_is_over(start: bytes) -> bool:
    """Whether the start of a page reaches a tag of its body, so that no label is still to come."""
    return compiled(_WHOLE_HEAD).match(start, 0, _MOST_HEAD_BYTES) is not None


def _labels(body: Bytes, essence: str | None) -> Iterator[_Label]:
    """The labels that count in a document of this type, in a browser's order of precedence."""
    start = bytes(body[:_PRESCAN_BYTES])
    is_untyped = essence in _SNIFFED_TYPES
    is_html = is_untyped or essence == "text/html"
    if is_html:
        yield from _meta_labels(body)
    if is_html or media_types.is_xml(essence or ""):
        yield from _prolog_labels(start)
    if essence == "application/xhtml+xml":
        yield from (_Label(None, label.meant) for label in _meta_labels(body))
    if is_untyped or essence == "text/css":
        yield from _css_labels(start)


def _prolog_labels(start: bytes) -> Iterator[_Label]:
    if wide := _WIDE_PROLOGS.get(start[:6]):
        yield _Label(wide, wide)
    elif b"<?" in start and (prolog := re.match(rb"(?i)\s*<\?xml[^>]*?encoding([^>]*)>", start)):
        quoted = re.match(rb"""[\0- ]*=[\0- ]*(["'])([^\0- ]*?)\1""", prolog[1])
        exact = quoted[2] if quoted and start.startswith(b"<?xml") and b"encoding" in prolog[0] else None
        yield _label(exact, prolog[1])


def _css_labels(start: bytes) -> Iterator[_Label]:
    if b"@" in start and (rule := re.match(rb"(?i)\s*@charset([^;\n]*)", start)):
        exact = re.match(rb'@charset "([^"]*)";', start)
        yield _label(exact[1] if exact else None, rule[1])


def _skip(*tags: str) -> str:
    return syntax.any_of("[^<]++", *tags, syntax.COMMENT, syntax.BOGUS_COMMENT, "<(?![a-z/])")


_META = f"<meta{syntax.NAME_END}({syntax.ATTRIBUTES})>"
_NOT_META = f"(?!<meta{syntax.NAME_END}){syntax.TAG}"
_ATTRIBUTE = f"({syntax.ATTRIBUTE_NAME})(?:{syntax.EQUALS}({syntax.ATTRIBUTE_VALUE}))?"
_RAW_TEXT = syntax.raw_text("title style textarea xmp iframe noembed noframes")
# The head lasts until any other tag, as in Chromium.
_HEAD_TAGS = (
    syntax.SCRIPT,
    syntax.raw_text("title style"),
    f"<(?:html|head){syntax.NAME_END}{syntax.TAG_END}",
    "</meta" + syntax.NAME_END + syntax.TAG_END,
    syntax.tag_named("link script title style noscript base object"),
)
# These three skip to the next meta tag.
_IN_HEAD = _skip(*_HEAD_TAGS)  # also stops where the head ends
_IN_BODY = _skip(syntax.SCRIPT, _RAW_TEXT, f"<plaintext{syntax.NAME_END}.*+", _NOT_META)
_IN_PRESCAN = _skip(_NOT_META)  # knows nothing of scripts and styles
_WHOLE_HEAD = _skip(*_HEAD_TAGS, syntax.tag_named("meta")) + "</?[a-z][^>]*+>"


def _meta_labels(body: Bytes, skip: str = _IN_HEAD) -> Iterator[_Label]:
    position, end = 0, _MOST_HEAD_BYTES
    for _ in range(_MOST_META_TAGS):
        skipped = compiled(skip).match(body, position, end)
        position = skipped.end() if skipped else position
        if skip is _IN_BODY and position >= _PRESCAN_BYTES:
            return
        if tag := compiled(_META).match(body, position, end):
            position = tag.end()
            attributes = bytes(tag[1])
            if len(attributes) <= _LONGEST_META_BYTES and b"charset" in attributes.lower():
                yield _meta_label(attributes)
        elif skip is _IN_HEAD and position < _PRESCAN_BYTES:
            skip, end = _IN_BODY, _PRESCAN_BYTES + _LONGEST_META_BYTES
        else:
            return


@functools.lru_cache(maxsize=128)  # the web writes this tag in few ways
def _meta_label(source: bytes) -> _Label:
    attributes: dict[bytes, bytes] = {}
    for name, value in compiled(_ATTRIBUTE).findall(source):
        attributes.setdefault(name.lower(), value[1:-1] if value.startswith((b'"', b"'")) else value)

    exact = attributes.get(b"charset")
    if exact is None and attributes.get(b"http-equiv", b"").lower() == b"content-type":
        content = attributes.get(b"content", b"")
        if found := re.search(rb"""(?i)charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;]*))""", content):
            exact = found[1] or found[2] or found[3]

    # <meta name="description" content="charset=gbk"> declares nothing. With no name, it was meant to.
    purpose = b"".join(
        attributes.get(name, b"") for name in (b"http-equiv", b"name", b"property", b"itemprop")
    )
    is_declaration = not purpose or re.search(rb"(?i)content.?type|charset|text/html", purpose)
    loose = re.search(rb"(?is)charset\s*[=:](.*)", source) if is_declaration else None
    return _label(exact, loose[1] if loose else b"")


def _label(exact: bytes | None, loose: bytes) -> _Label:
    """`exact` is the label as a browser cuts it out. `loose` is all that follows its keyword."""
    by_browser = browser_encoding(exact.decode("latin-1")) if exact else None
    if by_browser == "x-user-defined":
        by_browser = "windows-1252"
    elif by_browser in ("UTF-16LE", "UTF-16BE"):  # false, since the label itself was read as ASCII
        by_browser = "UTF-8"
    if by_browser in ENCODINGS:
        return _Label(by_browser, by_browser)
    # Skip quotes of any kind. The curly ones of Shift_JIS end in a letter.
    words = re.match(rb"(?:\x81[e-h]|&quot;|\W)*([\w .:,-]*)", loose)
    meant = intended_encoding(words[1].decode()) if words else None
    is_readable_as_ascii = meant is None or not ENCODINGS[meant].recodes_ascii
    return _Label(by_browser, meant if is_readable_as_ascii else None)
