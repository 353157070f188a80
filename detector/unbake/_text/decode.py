"""From bytes to text in one call."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from unbake._detection.precedence import detect
from unbake._encodings.decoders import Bytes, decode_as
from unbake._encodings.table import ENCODINGS

if TYPE_CHECKING:
    from unbake._detection.result import Detection
    from unbake._detection.site_memory import SiteMemory

# What a browser falls back on. It gives every byte a character of its own, so nothing is lost.
_LAST_RESORT = "windows-1252"
_JAPANESE_ESCAPE = rb"\x1b(?:\([BJI]|\$[@B])"


def decode(
    body: Bytes,
    *,
    content_type: str | None = None,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: SiteMemory | None = None,
    mend: bool = False,
) -> str:
    """The text of `body`, without its BOM and with U+FFFD for bad bytes. The hints are those of `detect`.

    `mend` also repairs a mix of encodings, and text that was misread and then saved.
    """
    detection = detect(
        body, content_type=content_type, url=url, language=language, candidates=candidates, memory=memory
    )
    return text_of(body, detection.encoding, mend=mend, url=url, language=language)


def text_of(
    body: Bytes,
    encoding: str | None,
    *,
    mend: bool = False,
    url: str | None = None,
    language: str | None = None,
) -> str:
    """The text of a body in this encoding, which is None for binary data. The hints serve mending."""
    if not (mend and encoding):
        return decode_as(body, encoding or _LAST_RESORT)
    from unbake._mend import mend_text  # slow to import, and most callers never mend

    sound = without_idle_escapes(bytes(body), encoding)
    return mend_text(sound, encoding, url=url, language=language, for_browser=False)


def without_idle_escapes(body: bytes, encoding: str) -> bytes:
    """Browsers show U+FFFD for an escape that follows another, as joined ISO-2022-JP strings have them."""
    if encoding != "ISO-2022-JP":
        return body
    return re.sub(rb"%b(?=%b)" % (_JAPANESE_ESCAPE, _JAPANESE_ESCAPE), b"", body)


def text_encoding(detection: Detection) -> str:
    """The encoding to read a body in when the caller wants text, even from binary."""
    return detection.encoding or _LAST_RESORT


def unquote(
    part: str,
    *,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
) -> str:
    """Like `urllib.parse.unquote`, for a part of a URL whose encoding is not known."""
    from urllib.parse import unquote_to_bytes

    if not isinstance(part, str):
        raise TypeError(f"unquote() takes a str such as '%D1%A7%CF%B0', not {type(part).__name__}")
    # Whole ASCII runs are decoded, since the second byte of a character may stand unescaped: %83e%83X.
    ascii_run = r"[\x00-\x7f]+"
    runs = [unquote_to_bytes(run.replace("+", " ")) for run in re.findall(ascii_run, part)]
    # The line end says that the last character is whole.
    detection = detect(
        b" ".join(runs) + b"\n", content_type="text/plain", url=url, language=language, candidates=candidates
    )
    # Browsers never write a URL in UTF-16 or EBCDIC.
    usable = (name for name, _ in detection.candidates if name and not ENCODINGS[name].recodes_ascii)
    encoding = next(usable, "UTF-8")
    return re.sub(ascii_run, lambda run: decode_as(unquote_to_bytes(run[0]), encoding), part)
