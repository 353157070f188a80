"""Forms of Unicode that files get by mistake, and that the detector never reports."""

import codecs
import re
from collections.abc import Iterator

from unbake._detection.comparison import is_utf8
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import costs
from unbake._mend.misreadings import MISREADERS, bytes_of, utf8_text
from unbake._methods.model import BIT

UTF7_PRIOR = 12 * BIT  # what UTF-7 must gain over the ASCII as it stands

_UTF16_LINE_END = b"\0\n\0"  # of a line that ends in CR, as PowerShell's do, or in ASCII


def in_usual_form(body: bytes, encoding: str, *, for_browser: bool) -> tuple[bytes, str]:
    """The body, without a BOM, in an encoding that keeps ASCII: its own if that will do, or else UTF-8.

    UTF-7 and stretches of UTF-16 are not decoded for a browser, since that can turn inert text into markup.
    """
    if not for_browser and (resaved := _as_resaved_utf16(body, encoding)):
        return resaved.encode(), "UTF-8"
    if encoding == "UTF-16LE" and body.endswith(b"\n") and _UTF16_LINE_END in body and not for_browser:
        encoding = "UTF-8"  # Another program has appended lines of its own.
    if not ENCODINGS[encoding].keeps_ascii:
        return decode_as(body, encoding).encode(), "UTF-8"
    if encoding == "UTF-8":
        body = body.removeprefix(codecs.BOM_UTF8)
    if _UTF16_LINE_END in body and not for_browser:
        text: str | None = "".join(_parts_with_utf16(body, encoding))
    elif body.isascii():
        text = None if for_browser else _as_utf7(body)
    else:
        text = None if is_utf8(body) else utf8_text(body)  # CESU-8
    return (text.encode(errors="surrogateescape"), "UTF-8") if text else (body, encoding)


def _as_resaved_utf16(body: bytes, encoding: str) -> str | None:
    """UTF-16 that was read as a code page and saved as UTF-8, so that its BOM shows as ÿþ."""
    if b"\0" not in body or body.isascii() or not (shown := utf8_text(body.removeprefix(codecs.BOM_UTF8))):
        return None
    data = next(filter(None, (bytes_of(shown, read_as) for read_as in MISREADERS)), b"")
    texts = filter(_is_text, (decode_as(data, form) for form in ("UTF-16LE", "UTF-16BE")))
    best = min(texts, key=_cost, default="")
    rivals = decode_as(body, encoding), "".join(_parts_with_utf16(body, "UTF-8"))
    return best if _cost(best) <= min(map(_cost, rivals)) else None


def _parts_with_utf16(body: bytes, encoding: str) -> Iterator[str]:
    """PowerShell's `>>` appends UTF-16 to any file, even to a last line that has no line end."""

    def narrow(data: bytes) -> str:  # Bad bytes are kept for the search.
        return data.decode(errors="surrogateescape") if encoding == "UTF-8" else decode_as(data, encoding)

    *parts, rest = body.split(_UTF16_LINE_END)
    for part in parts:
        part += _UTF16_LINE_END
        nul = part.index(0)
        line = part.rfind(b"\n", 0, nul) + 1
        # The UTF-16 starts with this line, at its first ASCII letter, or a line earlier: 上 is 0A 4E.
        starts = (line, max(line, nul - 1), part.rfind(b"\n", 0, max(0, line - 1)) + 1)
        texts = {at: decode_as(part[at:], "UTF-16LE") for at in starts if len(part[at:]) % 2 == 0}
        options = [narrow(part[:at]) + text for at, text in texts.items() if _is_text(text)] or [narrow(part)]
        same = len(narrow(part[: starts[-1]]))
        yield options[0] if len(options) == 1 else min(options, key=lambda each: _cost(each[same:]))
    yield narrow(rest)


def _as_utf7(body: bytes) -> str | None:
    """Markup is never UTF-7, since that would turn its text into tags."""
    if b"+" not in body or b"<" in body:
        return None
    try:
        text = body.decode("utf-7")
        words = b" ".join([word for word in dict.fromkeys(body.split()) if b"+" in word][:8])
        gain = _cost(words.decode()) - _cost(decoded := words.decode("utf-7"))
    except UnicodeDecodeError:
        return None
    # Base64 and phone numbers can be valid too, but give no language and do not end in a hyphen.
    has_hyphen = re.search(rb"\+[\w+/]{3,}-", words)
    is_plausible = has_hyphen or _cost(decoded) < costs.FIT * costs.typical_cost(decoded)
    return text if gain > UTF7_PRIOR and is_plausible and _is_text(text) else None


def _is_text(text: str) -> bool:
    return "\0" not in text and not costs.is_damaged(text)


def _cost(text: str) -> int:
    start = text[: 4 * costs.PRICED]
    return costs.cost(start, costs.web_priors()) + costs.LOST * len(re.findall("[\0-\b\16-\37]", start))
