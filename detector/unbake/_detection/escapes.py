"""Seven-bit encodings, which switch character sets with escapes: ISO-2022-JP, -KR and -CN, and HZ."""

import re

from unbake._detection.confidence import CERTAIN
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._detection.whole_text import text_cost
from unbake._encodings.decoders import decode_as
from unbake._methods.model import BIT

WINDOW = 4096  # bytes from the first escape: enough to see whether the text decodes well
REACH = 1 << 18  # bytes from the first escape in which a character set must be named
FIRST_LOOK = 48  # bytes: if these decode well, the rest is not read
MAX_ERROR_SHARE = 0.1  # of the characters that are not ASCII
HZ_PRIOR_BITS = 2  # "~{" also turns up in templates and code

# The escape that names a character set. Japanese's is short enough to be chance, so a character must follow.
_SIGNATURES = {
    "ISO-2022-JP": re.compile(rb"\x1b\$(?:[@B]|\([DOPQ])[!-~]{2}|\x1b\(I[!-_]+\x1b\("),
    "ISO-2022-KR": re.compile(rb"\x1b\$\)C"),
    "ISO-2022-CN": re.compile(rb"\x1b\$(?:\)[AEG]|\*H)"),
}
# Joining two encoded strings leaves ESC ( B before ESC $ B. Browsers show U+FFFD, but the encoding is right.
_IDLE_ESCAPE = re.compile(rb"\x1b(?:\([BJI]|\$[@B])(?=\x1b)")
_HZ_RUN = re.compile(rb"~\{(?:[!-w][!-~]){1,200}+(?:~\}|[!-~]?\Z|(?<=[!-~]{400}))")


def _decodes_well(text: str) -> bool:
    errors = text[:-1].count("\ufffd")
    non_ascii = len(text) - len(text.encode("ascii", "ignore")) - text.count("\ufffd")
    return errors <= MAX_ERROR_SHARE * non_ascii and non_ascii > 0


def _iso_2022(body: bytes, first: int) -> Detection | None:
    for encoding, signature in _SIGNATURES.items():
        if found := signature.search(body, first, first + REACH):
            # ISO-2022-KR names its character set at the top, and may first use it far below.
            shift = max(found.end(), body.find(b"\x0e")) if encoding == "ISO-2022-KR" else found.end()
            starts = (
                found[0] + _IDLE_ESCAPE.sub(b"", body[shift : shift + size]) for size in (FIRST_LOOK, WINDOW)
            )
            if any(_decodes_well(decode_as(start, encoding)) for start in starts):
                return Detection(encoding, "coding-scheme", CERTAIN)
    return None


def _hz(body: bytes, hints: Hints) -> Detection | None:
    start = body.find(b"~{", body.find(b"~"))
    first = _HZ_RUN.search(body[start : start + REACH])
    if first is None:
        return None
    start += first.start()
    runs = _HZ_RUN.findall(body, start, start + WINDOW)[:16]
    text = " ".join(decode_as(run, "HZ-GB-2312") for run in runs)
    as_ascii = b" ".join(run[2:].removesuffix(b"~}") for run in runs).decode("latin-1")
    margin = text_cost(as_ascii) - text_cost(text) - BIT * (HZ_PRIOR_BITS - hints.bits_for("HZ-GB-2312"))
    return Detection("HZ-GB-2312", "coding-scheme", margin) if margin > 0 and _decodes_well(text) else None


def find_escapes(body: bytes, hints: Hints, *, non_ascii: int) -> Detection | None:
    """`non_ascii` counts the first characters that no seven-bit encoding can hold."""
    first = body.find(b"\x1b")
    if first < 0:
        return None if non_ascii else _hz(body, hints)
    if non_ascii:
        # A Shift_JIS page that quotes an ISO-2022-JP mail has more high bytes than escapes. Damage has fewer.
        window = body[first : first + WINDOW]
        strays = max(non_ascii, len(window) - len(window.decode("ascii", "ignore")))
        if strays >= window.count(b"\x1b"):
            return None
    return _iso_2022(body, first)
