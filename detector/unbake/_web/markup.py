"""The text that a reader sees in a page, found without building a tree."""

import functools
import re
from collections.abc import Iterator

from unbake._web import html_syntax as syntax

# Tags that may stand inside a word. Any other tag separates words.
_INLINE = "a span b i font strong em u small big sup sub code tt s strike abbr mark nobr wbr"
# Characters of plain text taken at a time, so that a huge text costs no more than its start.
_STEP = 2000
_LONGEST_REFERENCE = 40  # characters; a step runs on by this much rather than cut a reference

# These bound the time of `without_hidden_text`. Past any of them, the rest of a page counts as visible.
_MOST_BYTES = 1 << 21
_MOST_VISIBLE_BYTES = 1 << 17
_MOST_HIDDEN = 512  # comments, scripts and styles, or tags between two of them

_HTML_START = (
    rb"(?i)<(?:!--|(?:!doctype html|html|head|body|meta|title|link|script|style|div|table|form|p|br|a|h\d)"
    rb"[\s/>])"
)
_NON_ASCII_TAG = rb"<[A-Za-z][^<>\x80-\xff]*+[\x80-\xff][^<>]*+>"
_VALUE = rb"""\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+))"""
_VISIBLE_ATTRIBUTE = rb"(?i)\s(?:alt|title|value|placeholder|label)" + _VALUE
_CONTENT = rb"(?i)\scontent" + _VALUE
_PREVIEW_TAG = (
    rb"""(?i)<meta(?=[^<>]*?\s(?:name|property)=["']?(?:og:|twitter:)?(?:title|description)\b)[^<>]*+>"""
)
_PREVIEW_BYTES = 1 << 15  # Link previews read little more of a page.

_TITLE = rb"(?i)<title[^<>]*+>([^<]*+)"
# A link's non-ASCII query, or the text of a title, a main heading, a link or a form's control.
# Old pages wrap that text, as in <a><b><font>.
_TEMPLATE_TEXT = (
    rb"""(?i)<a\s[^<>?]*+\?([^"'<>\x80-\xff]*+[\x80-\xff][^"'<>]*+)"""
    rb"|<(?:title|h[12]|a|label|button|legend|option)(?:\s[^<>]*+)?>"
    rb"(?:\s*+<(?:b|i|u|em|strong|font|span|big|small)(?:\s[^<>]*+)?>){0,4}([^<]*+)"
    rb"""|<input\s[^<>]*?(?:value|placeholder)=["']?([^"'<>]*+)"""
)

# What may hold "//" or "/*" in a script or a style sheet without starting a comment.
_STRING = "|".join(quote + syntax.any_of(rf"[^{quote}\\\n]++", r"\\.") + f"{quote}?" for quote in "\"'")
_TEMPLATE_STRING = "`" + syntax.any_of(r"[^`\\]++", r"\\.") + "`?"
_CHARACTER_CLASS = r"\[" + syntax.any_of(r"[^\]\\\n]++", r"\\.")
# A slash starts a regular expression only where a value is due: in `s.split(/[/*]/)`, but not in `a / b`.
_VALUE_IS_DUE = r"(?:[(,=:\[!&|?{};]|\breturn)\s*+"
_REGEX = _VALUE_IS_DUE + "/(?![*/])" + syntax.any_of(r"[^/\[\\\n]++", r"\\.", _CHARACTER_CLASS) + "/?"
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
_IN_SCRIPT = rf"(?s)({_STRING}|{_TEMPLATE_STRING}|{_REGEX})|{_BLOCK_COMMENT}|//[^\r\n]*+".encode()
_IN_STYLE = rf"(?s)({_STRING})|{_BLOCK_COMMENT}".encode()


def visible_text(text: str, limit: int) -> str:
    """The first `limit` characters that a reader sees, with references resolved and white space collapsed.

    Tags, comments, scripts, styles and templates are left out. The title counts, and so does a feed's CDATA.
    """
    from html import unescape  # its table of names is too big to load with the package

    pieces: list[str] = []
    length, enough = 0, limit
    for match in _next_text().finditer(text):
        gap, piece = match.group("gap", "text")
        if "&" in piece:
            piece = unescape(piece)
        pieces.append(piece if gap is None else " " + piece)
        length += len(piece)
        if length > enough:
            if len(seen := _collapse(pieces)) >= limit:
                return seen[: max(limit, 0)]
            enough = 2 * length
    return _collapse(pieces)[:limit]


def visible_bytes(body: bytes, limit: int) -> bytes:
    """The same for undecoded bytes, with references left as they are. The C kernel gives the same."""
    text = ""
    for match in _next_text().finditer(body.decode("latin-1")):
        gap, piece = match.group("gap", "text")
        piece = re.sub(f"[{syntax.SPACE}]+", " ", piece if gap is None else " " + piece)
        text += piece.lstrip(" ") if text[-1:] in ("", " ") else piece
        if len(text) > limit + 1:
            break
    return text[:limit].rstrip(" ").encode("latin-1")


def visible_runs(body: bytes, reach: int) -> Iterator[bytes]:
    """Each piece of text between tags in the first `reach` bytes. A long one comes in several parts."""
    runs = (match["text"] for match in _next_text().finditer(body[:reach].decode("latin-1")))
    return (run.encode("latin-1") for run in runs if run)


def title(page: bytes) -> bytes:
    found = re.search(_TITLE, page)
    return found[1].strip() if found else b""


def template_runs(page: bytes) -> Iterator[bytes]:
    """The text that a site writes itself, whatever is posted on it: its title, headings, menus and forms."""
    runs = (b"".join(found.groups(b"")).strip() for found in re.finditer(_TEMPLATE_TEXT, page))
    return filter(None, runs)


def without_code_comments(source: bytes, *, is_style: bool) -> bytes:
    return re.sub(_IN_STYLE if is_style else _IN_SCRIPT, rb"\1 ", source)


def without_hidden_text(body: bytes) -> bytes:
    """A page less its comments, scripts, styles and unseen attributes. If all are ASCII, `body` itself."""
    if not re.search(_HTML_START, body[:1024]):
        return body
    kept, position, room, has_changed = [], 0, _MOST_VISIBLE_BYTES, False
    for _ in range(_MOST_HIDDEN):
        hidden = syntax.compiled(syntax.HIDDEN).search(body, position, _MOST_BYTES)
        if hidden and hidden.start() > position + room:
            hidden = None
        end = hidden.start() if hidden else position + room
        text = body[position:end]
        if not text.isascii():
            text, tags = re.subn(_NON_ASCII_TAG, _visible_attributes, text, count=_MOST_HIDDEN)
            has_changed |= tags > 0
        kept.append(text)
        room -= end - position
        position = hidden.end() if hidden else end
        if not hidden:
            break
        has_changed = has_changed or not hidden[0].isascii()
    return b" ".join([*kept, memoryview(body)[position:]]) if has_changed else body


def with_blank_comments(page: bytes) -> bytes:
    """The page with spaces in place of each comment that has non-ASCII bytes."""

    def blanked(hidden: re.Match[bytes]) -> bytes:
        is_kept = hidden[0].isascii() or not hidden[0].startswith(b"<!")
        return hidden[0] if is_kept else b" " * len(hidden[0])

    return syntax.compiled(syntax.HIDDEN).sub(blanked, page)


def has_forms_or_frames(page: bytes) -> bool:
    """One in a script or a comment counts too, since a script may write it into the page."""
    return has_tag(page, "form|i?frame")


def has_tag(page: bytes, name: str) -> bool:
    return re.search(f"<(?i:{name}){syntax.NAME_END}".encode(), page) is not None


def preview_text(body: bytes) -> bytes:
    """The titles and descriptions in a page's meta tags, which people see in link previews and searches."""
    head = body[:_PREVIEW_BYTES]
    if b"escription" not in head and b":title" not in head:
        return b""
    contents = (re.search(_CONTENT, tag) for tag in re.findall(_PREVIEW_TAG, head))
    return b"".join(b" " + b"".join(found.groups(b"")) for found in contents if found)


def _visible_attributes(tag: re.Match[bytes]) -> bytes:
    return b" %b " % b" ".join(map(b"".join, re.findall(_VISIBLE_ATTRIBUTE, tag[0])))


def _collapse(pieces: list[str]) -> str:
    return " ".join("".join(pieces).replace("]]>", " ").split())


@functools.cache
def _next_text() -> re.Pattern[str]:
    """Skips what is not seen, notes whether that separates words, and takes the text after it."""
    inside_word = syntax.any_of(syntax.tag_named(_INLINE), syntax.COMMENT)
    unseen = (
        f"[{syntax.SPACE}]++",
        syntax.SCRIPT,
        syntax.raw_text("style template"),
        syntax.TAG,
        syntax.COMMENT,
        r"<!\[CDATA\[",
        syntax.BOGUS_COMMENT,
    )
    gap = rf"(?P<gap>(?=[{syntax.SPACE}]|<[a-z/!?])){syntax.any_of(*unseen)}"
    text = rf"<?[^<]{{0,{_STEP}}}+[^<&{syntax.SPACE}]{{0,{_LONGEST_REFERENCE}}}+"
    return re.compile(f"{inside_word}(?:{gap})?(?P<text>{text})", syntax.FLAGS)
