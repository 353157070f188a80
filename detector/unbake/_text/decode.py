"""From bytes to text in one call."""

import re
from collections.abc import Iterable
from typing import Unpack
from urllib.parse import unquote_to_bytes

from unbake._detection.comparison import is_utf8
from unbake._detection.precedence import Keywords, detect
from unbake._detection.result import Detection
from unbake._encodings.decoders import Bytes, browser_codec, decode_as
from unbake._encodings.table import ENCODINGS

# What a browser falls back on. It gives every byte a character of its own, so nothing is lost.
_LAST_RESORT = "windows-1252"
_JAPANESE_ESCAPE = rb"\x1b(?:\([BJI]|\$[@B])"


def decode(body: Bytes, *, mend: bool = False, **hints: Unpack[Keywords]) -> str:
    """The text of `body`, without its BOM and with U+FFFD for bad bytes. The hints are those of `detect`.

    `mend` also repairs a mix of encodings, and text that was misread and then saved.
    """
    encoding = detect(body, **hints).encoding
    if not mend:
        return decode_as(body, encoding or _LAST_RESORT)
    return text_of(body, encoding, mend=True, url=hints.get("url"), language=hints.get("language"))


def text_of(
    body: Bytes,
    encoding: str | None,
    *,
    mend: bool = False,
    url: str | None = None,
    language: str | None = None,
) -> str:
    """The text of a body in this encoding, which is None for binary data. The hints serve mending."""
    if mend and not encoding and is_utf8(bytes(body)):
        encoding = "UTF-8"  # UTF-16 that was saved again as UTF-8 has so many NULs that it seems binary.
    if not (mend and encoding):
        return decode_as(body, encoding or _LAST_RESORT)
    from unbake._mend import mend_text  # slow to import, and most callers never mend

    sound = without_idle_escapes(bytes(body), encoding)
    return mend_text(sound, encoding, url=url, language=language, for_browser=False)


def without_idle_escapes(body: bytes, encoding: str) -> bytes:
    """Drop an escape that another follows, as in joined ISO-2022-JP strings. It would decode to U+FFFD."""
    if encoding != "ISO-2022-JP":
        return body
    return re.sub(rb"%b(?=%b)" % (_JAPANESE_ESCAPE, _JAPANESE_ESCAPE), b"", body)


def text_encoding(detection: Detection) -> str:
    """The encoding to read a body in when the caller wants text, even from binary."""
    return detection.encoding or _LAST_RESORT


def codec_for_the_rest(detection: Detection) -> str:
    """A codec for a file of which the detector saw only a part. It drops a BOM.

    `Detection.codec` may be Python's own, which could differ from a browser's on the bytes still to come.
    """
    if detection.method == "bom" and detection.codec:
        return detection.codec
    return browser_codec(text_encoding(detection)).name


def unquote(
    part: str,
    *,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
) -> str:
    """Like `urllib.parse.unquote`, for a part of a URL whose encoding is not known."""
    if not isinstance(part, str):
        raise TypeError(f"unquote() takes a str such as '%D1%A7%CF%B0', not {type(part).__name__}")
    # Whole ASCII runs are decoded, since the second byte of a character may stand unescaped: %83e%83X.
    ascii_run = r"[\x00-\x7f]+"
    runs = [unquote_to_bytes(run.replace("+", " ")) for run in re.findall(ascii_run, part)]
    # Without the line end, a last byte such as %E9 could be taken for UTF-8 that was cut short.
    detection = detect(
        b" ".join(runs) + b"\n", content_type="text/plain", url=url, language=language, candidates=candidates
    )
    # Browsers never write a URL in UTF-16 or EBCDIC.
    usable = (name for name, _ in detection.candidates if name and not ENCODINGS[name].recodes_ascii)
    encoding = next(usable, "UTF-8")
    return re.sub(ascii_run, lambda run: decode_as(unquote_to_bytes(run[0]), encoding), part)
