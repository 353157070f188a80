"""Keep a label from turning harmless text into markup.

A site escapes what its users write as ASCII or UTF-8. Read in an encoding that drops, joins or swallows
ASCII bytes, the same page can have tags that the site never let through.
"""

import re
from collections import Counter

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._web import html_syntax as syntax

# Fewer characters than this can be typed into any form field, so they say little about the page.
_MIN_SHIFTED_CHARACTERS = 4
# Pages joined from parts have two escapes in a row here and there, which a browser shows as U+FFFD.
_SHIFTED_CHARACTERS_PER_ERROR = 50

# The two-byte runs of ISO-2022-JP, of ISO-2022-KR and -CN, and of HZ.
_SHIFTED_RUN = re.compile(r"(\x1b\$[@B(][^\x1b]*+|\x0e[^\x0f]*+|~\{(?:[^~][\s\S])*+)")
_WHOLE_TAG = re.compile(r"</[a-zA-Z]++[1-6]?>")
# A comment, an element whose content is not markup, or a tag. It has no groups, which would be slow.
_RAW_TEXT = syntax.raw_text("script style textarea title xmp")
_MARKUP = re.compile(f"{syntax.COMMENT}|(?=<[stx])(?:{_RAW_TEXT})|{syntax.TAG}", syntax.FLAGS)
_START_TAG = re.compile(f"(<[a-z][^{syntax.SPACE}/>]*+)({syntax.ATTRIBUTES})", syntax.FLAGS)
_ATTRIBUTE = re.compile(f"({syntax.ATTRIBUTE_NAME})(?:{syntax.EQUALS}({syntax.ATTRIBUTE_VALUE}))?")

# Bytes. The check holds the GIL for some 50 ms a megabyte, and few pages pass this.
MAX_CHECKED_BYTES = 2 * 1024 * 1024


def stays_inert(body: bytes, encoding: str) -> bool:
    """For a body of valid UTF-8 or ASCII: true if reading it in this encoding makes no markup out of text."""
    if len(body) > MAX_CHECKED_BYTES:
        return False
    plain = body.decode(errors="replace")
    text = decode_as(body, encoding)
    match ENCODINGS[encoding].family:
        case "multi-byte":
            return text.encode("ascii", "ignore") == plain.encode("ascii", "ignore")
        case "escape":
            return _is_clean_shifting(plain, text) and not _adds_live_parts(text, _defused(plain))
        case _:
            # UTF-16 and -32. A page that starts as ASCII markup cannot start as markup in these too.
            starts_as_markup = text.lstrip("\ufeff \t\r\n").startswith("<")
            return starts_as_markup and not re.search("<[a-zA-Z!]{2}", plain[:1024])


def _is_clean_shifting(plain: str, text: str) -> bool:
    shifted = len(text) - len(text.encode("ascii", "ignore"))
    # JIS Roman has a yen sign for the backslash, which would let a quote end a script's string.
    unescapes_a_quote = "\x1b(J" in plain and re.search("¥[\"'`]", text)
    needed = max(_MIN_SHIFTED_CHARACTERS, _SHIFTED_CHARACTERS_PER_ERROR * text.count("\ufffd"))
    return shifted >= needed and not unescapes_a_quote


def _defused(plain: str) -> str:
    """The page as ASCII, less the `<` bytes that are only halves of characters and would hide real tags."""
    pieces = _SHIFTED_RUN.split(plain)
    pieces[1::2] = [
        run.replace("<", "_") if "<" in run and not _WHOLE_TAG.search(run) else run for run in pieces[1::2]
    ]
    return "".join(pieces)


def _adds_live_parts(page: str, original: str) -> bool:
    markup, original_markup = Counter(_MARKUP.findall(page)), Counter(_MARKUP.findall(original))
    return bool(_live_parts(markup - original_markup) - _live_parts(original_markup - markup))


def _live_parts(markup: Counter[str]) -> Counter[str]:
    """The elements, event handlers and script URLs among matches of _MARKUP."""
    parts: Counter[str] = Counter()
    for piece, count in markup.items():
        if tag := _START_TAG.match(piece.lower()):
            parts[tag[1]] += count
            for name, value in _ATTRIBUTE.findall(tag[2]):
                if name.startswith("on") or name == "srcdoc" or "script:" in value:
                    parts[name] += count
    return parts
