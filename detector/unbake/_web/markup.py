"""The text that a reader sees in a page, found without building a tree."""

import functools
import re
from collections.abc import Iterator

from unbake._web import html_syntax as syntax

# Tags that may stand inside a word. Any other parts the words around it.
_INLINE = "a span b i font strong em u small big sup sub code tt s strike abbr mark nobr wbr"
# Characters of plain text taken at a time, so that a huge text costs no more than its start.
_STEP = 2000
_LONGEST_REFERENCE = 40  # characters; a step runs on by this much rather than cut a reference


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
    return text.rstrip(" ")[:limit].encode("latin-1")


def visible_runs(body: bytes, reach: int) -> Iterator[bytes]:
    """Each piece of text between tags in the first `reach` bytes. A long one comes in several parts."""
    runs = (match["text"] for match in _next_text().finditer(body[:reach].decode("latin-1")))
    return (run.encode("latin-1") for run in runs if run)


def _collapse(pieces: list[str]) -> str:
    return " ".join("".join(pieces).replace("]]>", " ").split())


@functools.cache
def _next_text() -> re.Pattern[str]:
    """Skips what is not seen, notes whether that parts words, and takes the text after it."""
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
