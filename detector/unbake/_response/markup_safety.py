"""Keep a label from turning harmless text into markup.

A site escapes what its users write as ASCII or UTF-8. Read in an encoding that drops, joins or swallows
ASCII bytes, the same page can have tags that the site never let through.
"""

import codecs
import contextlib
import io
import re
from collections import Counter
from collections.abc import Iterator

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS

_Tags = Counter[tuple[str, ...]]  # the groups of _MARKUP

# Fewer characters than this can be typed into any form field, so they say little about the page.
_MIN_SHIFTED_CHARACTERS = 4
# Pages joined from parts have two escapes in a row here and there, which a browser shows as U+FFFD.
_SHIFTED_CHARACTERS_PER_ERROR = 50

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

# What ISO-2022-JP and ASCII parse alike: text, two-byte runs in it with no end tag, and tags with no run.
_ALIKE = (
    r"[^<\x1b\x0e\x0f]*+(?:<(?![sStTxX](?i:cript|tyle|extarea|itle|mp))/?[a-zA-Z]"
    r"""[^>"'\x1b]*+(?:(?<==)"[^"\x1b]*+"[^>"'\x1b]*+|(?!))*+>"""
    r"|\x1b\$[@B][!-;=-~]*+(?:<(?!/)[!-;=-~]*+|(?!))*+\x1b\(B)"
)
# After some of that, a piece that may parse otherwise. Where it ends is a guess, which _PROBE then checks.
_NEXT_DOUBT = re.compile(
    rf"(?:{_ALIKE}|(?!)){{0,200}}+[^<\x1b\x0e\x0f]*+"
    r"(<!--.*?(?:-->|\Z)|(?i:<(script|style|textarea|title|xmp).*?(?:</\2>|\Z))"
    r"|(?:[^>\x1b]++|\x1b\$[^\x1b]*+|\x1b|(?!))*+>?)",
    re.DOTALL | re.ASCII,
)
_PROBE = "unbake-probe"
_SOME_KANJI = re.compile(rf"\x1b\$[@B][!-~]{{{2 * _MIN_SHIFTED_CHARACTERS}}}")
# Bytes or characters handled in one call, during which no other thread runs.
_STEP = 512 * 1024
_LONGEST_OPENER = len("<textarea ")


class _LongPieceError(Exception):
    """One tag, script or comment is longer than a step, so the page is not checked."""


def is_utf8(body: bytes) -> bool:
    """True for UTF-8 or ASCII, which may be cut inside its last character."""
    if body.isascii():
        return True
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(body), _STEP):
            decoder.decode(body[start : start + _STEP])
    except UnicodeDecodeError:
        return False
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
    with contextlib.suppress(_LongPieceError):
        return _stays_inert(body, encoding)
    return False


def _stays_inert(body: bytes, encoding: str) -> bool:
    plain = body.decode(errors="replace")
    if encoding == "ISO-2022-JP" and _doubtful_pieces_stay_inert(plain):
        return True
    text = decode_as(body, encoding)
    match ENCODINGS[encoding].family:
        case "multi-byte":
            return text.encode("ascii", "ignore") == plain.encode("ascii", "ignore")
        case "escape":
            return _is_clean_shifting(plain, text) and not _adds_live_parts(
                _tags(text), _tags(_defused(plain))
            )
        case _:
            # UTF-16 and -32. A page that starts as ASCII markup cannot start as markup in these too.
            return text.lstrip("\ufeff \t\r\n").startswith("<") and not re.search(
                "<[a-zA-Z!]{2}", plain[:1024]
            )


def _doubtful_pieces_stay_inert(plain: str) -> bool:
    """Clears most ISO-2022-JP pages in one pass. False says nothing."""
    if not plain.isascii() or not _SOME_KANJI.search(plain) or _PROBE in plain:
        return False
    pieces = [found[1] for found in _matches(_NEXT_DOUBT, plain)]
    # Where both readings see every probe as a tag, each piece ends outside markup, as the cutting assumed.
    short = "".join(f"{piece}<{_PROBE}>" for piece in pieces[:-2]) + "".join(pieces[-2:])
    masked = _CLOSED_KANJI_RUN.sub("字", short)
    if any(control in masked for control in "\x0e\x0f\x1b"):
        return False
    tags, original_tags = _tags(masked), _tags(_defused(short))
    probe = ("", "", _PROBE, "")
    return tags[probe] == original_tags[probe] == len(pieces[:-2]) and not _adds_live_parts(
        tags, original_tags
    )


def _is_clean_shifting(plain: str, text: str) -> bool:
    shifted = len(text) - len(text.encode("ascii", "ignore"))
    # JIS Roman has a yen sign for the backslash, which would let a quote end a script's string.
    unescapes_a_quote = "\x1b(J" in plain and re.search("¥[\"'`]", text)
    needed = max(_MIN_SHIFTED_CHARACTERS, _SHIFTED_CHARACTERS_PER_ERROR * text.count("\ufffd"))
    return shifted >= needed and not unescapes_a_quote


def _defused(plain: str) -> str:
    """The page as ASCII, less the `<` bytes that are only halves of characters and would hide real tags."""
    # `sub` would join a piece for every run in one call, during which no other thread runs.
    defused, done = io.StringIO(), 0
    for run in _SHIFTED_RUN.finditer(plain):
        if "<" in run[0] and not _WHOLE_TAG.search(run[0]):
            defused.write(plain[done : run.start()] + run[0].replace("<", "_"))
            done = run.end()
    return defused.getvalue() + plain[done:]


def _matches(pattern: re.Pattern[str], page: str) -> Iterator[re.Match[str]]:
    """Like `finditer`, a step at a time."""
    start = 0
    while (end := start + _STEP) < len(page):
        resume = end - _LONGEST_OPENER
        for found in pattern.finditer(page, start, end):
            if found.end() > resume:  # It may go on past the step.
                resume = min(resume, found.start())
                break
            yield found
        if resume == start:
            raise _LongPieceError
        start = resume
    yield from pattern.finditer(page, start)


def _tags(page: str) -> _Tags:
    return Counter(found.groups("") for found in _matches(_MARKUP, page))


def _adds_live_parts(tags: _Tags, original_tags: _Tags) -> bool:
    return bool(_live_parts(tags - original_tags) - _live_parts(original_tags - tags))


def _live_parts(tags: _Tags) -> Counter[str]:
    """The elements, event handlers and script URLs among matches of _MARKUP."""
    parts: Counter[str] = Counter()
    for (raw_text_tag, raw_text_attributes, other_tag, other_attributes), count in tags.items():
        if tag := raw_text_tag or other_tag:
            parts[f"<{tag.lower()}"] += count
            for name, value in _ATTRIBUTE.findall((raw_text_attributes or other_attributes).lower()):
                if name.startswith("on") or name == "srcdoc" or "script:" in value:
                    parts[name] += count
    return parts
