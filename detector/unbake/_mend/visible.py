"""Where a page's visible text lies among its bytes: all that mending may change in a page.

It works on bytes. That is safe, since no encoding that gets here has `<`, `>` or a quote inside a character.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from unbake._web import html_syntax as syntax

_STEP = 256  # tags and texts skipped in one call, so that no call holds the interpreter for long
# `<` starts no tag in these. A textarea is sent with its form, and the rest are not shown, or not as HTML.
_RAW_TEXT = "style textarea title xmp iframe noembed noframes noscript"
# These elements change whether the text inside them is shown, or how it is parsed.
_WATCHED = "option select datalist template svg math plaintext"
_FEED = re.compile(rb"\s*+(?:<[?!][^>]*+>\s*+|(?!))*+<(?:rss|feed|rdf:RDF)[\s>]")
_FEED_ADDRESSES = "link guid id uri url comments"
_LOOKS_LIKE_A_TAG = re.compile(rb"<(?:[A-Za-z/?]|!(?!\[CDATA\[))")
_WEB_ADDRESS = re.compile(rb"(?:://|www\.)[^\0- ]*+")
_CDATA_END = b"]]>"
_TAG = syntax.compiled(rf"<(?P<slash>/?)(?P<name>[^{syntax.SPACE}/>]++){syntax.TAG_END}")
_ATTRIBUTE = syntax.compiled(rf"({syntax.ATTRIBUTE_NAME})(?:{syntax.EQUALS}(?:{syntax.ATTRIBUTE_VALUE}))?")

Span = tuple[int, int, bool]  # its start and end, and whether references work there


def visible_spans(body: bytes, start: int, *, is_markup: bool) -> Iterator[Span]:
    """The texts that may be changed, less web addresses. The list ends at any ambiguous markup."""
    spans: Iterable[Span] = [(start, len(body), False)]
    if is_markup:
        spans = _spans(body, start, len(body), is_feed=bool(_FEED.match(body, start, 4096)), in_cdata=False)
    for start, end, takes_references in spans:
        if body.find(b"://", start, end) >= 0 or body.find(b"www.", start, end) >= 0:
            for address in _WEB_ADDRESS.finditer(body, start, end):
                yield start, address.start(), takes_references
                start = address.end()
        yield start, end, takes_references


def _spans(body: bytes, position: int, end: int, *, is_feed: bool, in_cdata: bool) -> Iterator[Span]:
    next_piece = _next_piece(is_feed)
    in_bare_option = False  # a form sends the text of an option that has no value
    templates = foreign = 0  # how many template elements, and svg or math elements, are open
    while position < end:
        piece = next_piece.match(body, position, end)
        assert piece
        position = piece.end()
        is_shown = not (in_bare_option or templates)
        kind = piece.lastgroup
        if kind == "text":
            if is_shown:
                yield piece.start(kind), position, not in_cdata
        elif kind == "raw":
            tag = _TAG.match(body, piece.start(kind), position)
            assert tag
            has_tags = _LOOKS_LIKE_A_TAG.search(body, tag.end(), position)
            if foreign and has_tags:
                return  # in SVG these are tags after all
            if is_shown and not has_tags and tag["name"].lower() == b"title":
                yield tag.end(), position, not in_cdata
        elif kind == "cdata":
            close = body.find(_CDATA_END, position, end)
            if is_feed and close >= 0:
                yield from _spans(body, position, close, is_feed=False, in_cdata=True)
            elif close < 0 or body.find(b">", position, close) >= 0:
                return  # HTML ends it at the first `>`, and SVG does not
            position = close + len(_CDATA_END)
        elif kind == "watched":
            tag = _TAG.match(body, piece.start(kind), position)
            assert tag
            name, step = tag["name"].lower(), -1 if tag["slash"] else 1
            if name == b"plaintext":
                return
            if name == b"template":
                templates = max(0, templates + step)
            elif name in (b"svg", b"math"):
                foreign = max(0, foreign + step)
            elif templates:
                pass
            elif name == b"option" and step > 0:
                names = _ATTRIBUTE.findall(body, tag.end("name"), position)
                in_bare_option = b"value" not in map(bytes.lower, names)
            elif name != b"option" and step < 0:
                in_bare_option = False


@cache
def _next_piece(is_feed: bool) -> re.Pattern[bytes]:
    """Skips what is of no interest, and takes the piece after it."""
    raw_names = f"{_FEED_ADDRESSES} style" if is_feed else _RAW_TEXT
    special = "|".join(f"{raw_names} script".split())
    watched = "|".join(_WATCHED.split())
    skipped = (
        r"[^<&\x80-\xff]++(?=<[a-z/!?]|\Z)",
        rf"(?!</?(?:{watched}){syntax.NAME_END}|<(?:{special}){syntax.NAME_END}){syntax.TAG}",
        syntax.COMMENT,
        rf"(?!<!\[CDATA\[){syntax.BOGUS_COMMENT}",
        *([rf"<(?:{special}){syntax.NAME_END}[^>]*+(?<=/)>"] if is_feed else []),
    )
    taken = (
        rf"(?P<raw>{syntax.SCRIPT}|{syntax.raw_text(raw_names)})",
        rf"(?P<watched>{syntax.tag_named(_WATCHED)})",
        r"(?P<cdata><!\[CDATA\[)",
        r"(?P<text>(?:[^<]|<(?![a-z/!?]))" + syntax.any_of("[^<]++", "<(?![a-z/!?])") + ")",
    )
    return syntax.compiled(f"(?>(?:{'|'.join(skipped)}){{0,{_STEP}}})(?:{'|'.join(taken)})?")
