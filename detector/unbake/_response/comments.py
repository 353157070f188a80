"""Comments in scripts and styles. They are often pasted in from files in other encodings."""

import re

# `html_syntax.any_of` explains the choice `(?!)`.
_STRING = rb""""(?:[^"\\\n]++|\\.|(?!))*+"?|'(?:[^'\\\n]++|\\.|(?!))*+'?|`(?:[^`\\]++|\\.|(?!))*+`?"""
# What stands before a comment. An escape or a URL may hold two slashes.
_CODE = rb"""(?:[^"'`/\\:]++|\\.?|:/*+(?<=//)|:|%b|/(?!%b)|(?!))*+"""
_BLOCK = rb"/\*.*?(?:\*/|\Z)"
_IN_STYLE = re.compile(rb"(%b)(?:%b)?" % (_CODE % (_STRING, rb"\*"), _BLOCK), re.DOTALL)
_IN_SCRIPT = re.compile(rb"(%b)(?:%b|//[^\r\n]*+)?" % (_CODE % (_STRING, rb"[*/]"), _BLOCK), re.DOTALL)


def without_comments(source: bytes, *, is_style: bool) -> bytes:
    return b" ".join((_IN_STYLE if is_style else _IN_SCRIPT).findall(source))
