"""Comments in pages, scripts and styles. They are often pasted in from files in other encodings."""

import re

from unbake._web import html_syntax

# `html_syntax.any_of` explains the choice `(?!)`.
_STRING = rb""""(?:[^"\\\n]++|\\.|(?!))*+"?|'(?:[^'\\\n]++|\\.|(?!))*+'?|`(?:[^`\\]++|\\.|(?!))*+`?"""
# What stands before a comment. An escape or a URL may hold two slashes.
_CODE = rb"""(?:[^"'`/\\:]++|\\.?|:/*+(?<=//)|:|%b|/(?!%b)|(?!))*+"""
_BLOCK = rb"/\*.*?(?:\*/|\Z)"
_IN_STYLE = re.compile(rb"(%b)(?:%b)?" % (_CODE % (_STRING, rb"\*"), _BLOCK), re.DOTALL)
_IN_SCRIPT = re.compile(rb"(%b)(?:%b|//[^\r\n]*+)?" % (_CODE % (_STRING, rb"[*/]"), _BLOCK), re.DOTALL)
_NON_ASCII_COMMENT = re.compile(rb"<!--(?:[^-<\x80-\xff]++|-(?!->)|<(?!!--)|(?!))*+[\x80-\xff]")
_HIDDEN = re.compile(html_syntax.HIDDEN.encode(), html_syntax.FLAGS)


def with_blank_comments(page: bytes) -> bytes:
    """The page itself, unless a comment has non-ASCII bytes. `<!--` in a script starts none."""
    if not _NON_ASCII_COMMENT.search(page):
        return page
    return _HIDDEN.sub(lambda part: b" " * len(part[0]) if part[0].startswith(b"<!") else part[0], page)


def without_comments(source: bytes, *, is_style: bool) -> bytes:
    return b" ".join((_IN_STYLE if is_style else _IN_SCRIPT).findall(source))
