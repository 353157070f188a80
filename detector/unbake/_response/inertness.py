"""Keep a label from turning harmless text into markup.

A site escapes what its users write as ASCII or UTF-8. Read in an encoding that drops, joins or swallows
ASCII bytes, the same page can have tags that the site never let through.
"""

import re
from collections import Counter

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS

# Fewer characters than this can be typed into any form field, so they say little about the page.
_MIN_SHIFTED_CHARACTERS = 4
# Pages joined from parts have two escapes in a row here and there, which a browser shows as U+FFFD.
_SHIFTED_CHARACTERS_PER_ERROR = 50

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# The two-byte runs of ISO-2022-JP, of ISO-2022-KR and -CN, and of HZ.
_SHIFTED_RUN = re.compile(r"\x1b\$[@B(][^\x1b]*+|\x0e[^\x0f]*+|~\{(?:[^~][\s\S])*+")
_CLOSED_KANJI_RUN = re.compile(r"\x1b\$[@B](?:[!-~][!-~])++\x1b\(B")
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


def is_plain(encoding: str) -> bool:
    """True for an encoding that browsers know, and in which ASCII alone stays what it is."""
    row = ENCODINGS[encoding]
    return row.in_browsers and row.family in ("single-byte", "multi-byte", "utf-8")


def is_risky(body: bytes, encoding: str) -> bool:
    """True where the body is good UTF-8 or ASCII as it is, and this encoding may read its ASCII otherwise."""
    return ENCODINGS[encoding].family not in ("utf-8", "ascii", "single-byte") and is_utf8(body)


def stays_inert(body: bytes, encoding: str) -> bool:
    """For a risky body: True if reading it in this encoding makes no markup out of text."""
    plain = body.decode(errors="replace")
    if encoding == "ISO-2022-JP" and (text := _with_kanji_masked(plain)):
        return not _adds_live_parts(text, _defused(plain))
    text = decode_as(body, encoding)
    match ENCODINGS[encoding].family:
        case "multi-byte":
            return _NOT_ASCII.sub("", text) == _NOT_ASCII.sub("", plain)
        case "escape":
            return _is_clean_shifting(plain, text) and not _adds_live_parts(text, _defused(plain))
        case _:
            # UTF-16 and -32. A page that starts as ASCII markup cannot start as markup in these too.
            return text.lstrip("\ufeff \t\r\n").startswith("<") and not re.search(
                "<[a-zA-Z!]{2}", plain[:1024]
            )


def _with_kanji_masked(plain: str) -> str | None:
    """For a page of ASCII and closed two-byte runs alone: its markup, in a tenth of the time of decoding."""
    masked, runs = _CLOSED_KANJI_RUN.subn("字", plain)
    shifted = (len(plain) - len(masked) - 5 * runs) // 2  # A run loses six escape bytes and gains the mask.
    is_regular = plain.isascii() and not any(control in masked for control in "\x0e\x0f\x1b")
    return masked if is_regular and shifted >= _MIN_SHIFTED_CHARACTERS else None


def _is_clean_shifting(plain: str, text: str) -> bool:
    shifted = len(text) - len(_NOT_ASCII.sub("", text))
    # JIS Roman has a yen sign for the backslash, which would let a quote end a script's string.
    unescapes_a_quote = "\x1b(J" in plain and re.search("¥[\"'`]", text)
    needed = max(_MIN_SHIFTED_CHARACTERS, _SHIFTED_CHARACTERS_PER_ERROR * text.count("\ufffd"))
    return shifted >= needed and not unescapes_a_quote


def _defused(plain: str) -> str:
    """The page as ASCII, less the `<` bytes that are only halves of characters and would hide real tags."""
    return _SHIFTED_RUN.sub(
        lambda run: run[0] if _WHOLE_TAG.search(run[0]) else run[0].replace("<", "_"), plain
    )


def _adds_live_parts(page: str, original: str) -> bool:
    tags, original_tags = Counter(_MARKUP.findall(page)), Counter(_MARKUP.findall(original))
    return bool(_live_parts(tags - original_tags) - _live_parts(original_tags - tags))


def _live_parts(tags: Counter[tuple[str, str, str, str]]) -> Counter[str]:
    """The elements, event handlers and script URLs among matches of _MARKUP."""
    parts: Counter[str] = Counter()
    for (raw_text_tag, raw_text_attributes, other_tag, other_attributes), count in tags.items():
        if tag := raw_text_tag or other_tag:
            parts[f"<{tag.lower()}"] += count
            for name, value in _ATTRIBUTE.findall((raw_text_attributes or other_attributes).lower()):
                if name.startswith("on") or name == "srcdoc" or "script:" in value:
                    parts[name] += count
    return parts
