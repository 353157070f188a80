"""Keep a label from turning harmless text into markup.

A site escapes what its users write as ASCII or UTF-8. Read in an encoding that drops, joins or swallows
ASCII bytes, the same page can have tags that the site never let through.
"""

import re
from collections import Counter

from ._decoders import decode_as
from ._encodings import ENCODINGS

# Fewer characters than this can be typed into any form field, so they say little about the page.
_MIN_SHIFTED_CHARACTERS = 4

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# The two-byte runs of ISO-2022-JP, of ISO-2022-KR and -CN, and of HZ.
_SHIFTED_RUN = re.compile(r"\x1b\$[@B(][^\x1b]*+|\x0e[^\x0f]*+|~\{(?:[^~][\s\S])*+")
_WHOLE_TAG = re.compile(r"</[a-zA-Z]++[1-6]?>")
# Every branch matches to the end of the input if it must, so nothing is scanned twice.
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+"""
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)"
    rf"|<(script|style|textarea|title|xmp)(?=[\s/>])({_ATTRIBUTES}).*?(?:</\1[\s/>]|\Z)"
    rf"|<([a-z][^\s/>]*+)({_ATTRIBUTES})",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|\S*+))?""", re.ASCII)


def is_utf8(body: bytes) -> bool:
    """True for UTF-8 or ASCII, which may be cut inside its last character."""
    try:
        body.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data"
    return True


def is_risky(body: bytes, encoding: str) -> bool:
    """True where the body is good UTF-8 or ASCII as it is, and this encoding may read its ASCII otherwise."""
    return ENCODINGS[encoding].family not in ("utf-8", "ascii", "single-byte") and is_utf8(body)


def stays_inert(body: bytes, encoding: str) -> bool:
    """For a risky body: True if reading it in this encoding makes no markup out of text."""
    plain, text = body.decode(errors="replace"), decode_as(body, encoding)
    match ENCODINGS[encoding].family:
        case "multi-byte":
            return _NOT_ASCII.sub("", text) == _NOT_ASCII.sub("", plain)
        case "escape":
            return _is_clean_shifting(plain, text) and not _live_parts(text) - _live_parts(_defused(plain))
        case _:
            # UTF-16 and -32. A page that starts as ASCII markup cannot start as markup in these too.
            return text.lstrip("\ufeff \t\r\n").startswith("<") and not re.search(
                "<[a-zA-Z!]{2}", plain[:1024]
            )


def _is_clean_shifting(plain: str, text: str) -> bool:
    shifted = len(text) - len(_NOT_ASCII.sub("", text))
    # JIS Roman has a yen sign for the backslash, which would let a quote end a script's string.
    unescapes_a_quote = "\x1b(J" in plain and re.search("¥[\"'`]", text)
    return shifted >= _MIN_SHIFTED_CHARACTERS and "\ufffd" not in text and not unescapes_a_quote


def _defused(plain: str) -> str:
    """The page as ASCII, less the `<` bytes that are only halves of characters and would hide real tags."""
    return _SHIFTED_RUN.sub(
        lambda run: run[0] if _WHOLE_TAG.search(run[0]) else run[0].replace("<", "_"), plain
    )


def _live_parts(page: str) -> Counter[str]:
    """The page's elements, event handlers and script URLs."""
    parts: Counter[str] = Counter()
    for match in _MARKUP.finditer(page):
        if tag := match[1] or match[3]:
            parts[f"<{tag.lower()}"] += 1
            for name, value in _ATTRIBUTE.findall((match[2] or match[4] or "").lower()):
                if name.startswith("on") or name == "srcdoc" or "script:" in value:
                    parts[name] += 1
    return parts
