"""Formats that break in UTF-8: they name their encoding, count their bytes or are signed."""

import contextlib
import io
import pickletools
import re
import warnings
from pathlib import Path

from unbake._detection.comparison import reads_alike
from unbake._encodings.labels import intended_encoding
from unbake._encodings.table import ENCODINGS

# These binary formats may have no control character, and so may be detected as text.
_BINARY_START = re.compile(
    rb"P[4-7]\s+(?:#.*+\s++)*\d+\s+\d+\s|RIFF....[A-Z]{3}|!<arch>\n|d\d+:(?:announce|info)"
)
_BINARY_SUFFIXES = ".au .bin .bmp .dbf .key .mo .mp3 .npy .pcm .pickle .pkl .raw .torrent .ul .wav"

_NAMES_ENCODING = "which names its encoding"
_COUNTS_BYTES = "which counts its bytes"
_HEADER = r"[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*"
_BY_CONTENT = {
    f"it is mail or a saved HTTP message, {_NAMES_ENCODING} or counts its bytes": (
        rf"(?i)\A\s*(?:(?:From |HTTP/|WARC/|[A-Z]+ /|\d+[ \t]*(?=\r?\n))[^\n]*\n)?(?:{_HEADER}){{0,500}}?"
        r"(?:mime-version|content-(?:type|length|transfer-encoding)|received|message-id|dkim-signature):"
    ),
    "it is signed": r"(?m)^-----BEGIN PGP SIGNED MESSAGE|^\W{1,5}SIG \W{1,2} Begin signature block",
    "it is a patch, which must match the bytes of other files": (
        r"(?m)^(?:@@ -\d+(?:,\d+)? \+\d|\*{15}\r?\n\*{3} \d)"
    ),
    f"it is a repository's dump, {_COUNTS_BYTES}": r"\ASVN-fs-dump|(?m:^committer .*\ndata \d+$)",
    "it is RTF, PostScript or PDF, with encoded fonts": r"\A\s*(?:\{\\rtf|\x04?%!)|(?m:^%[PF]DF-\d)",
    f"it is GEDCOM, {_NAMES_ENCODING}": r"(?m)^1 CHAR (?!UTF-?8)",
    f"it is a DXF drawing, {_NAMES_ENCODING}": r"(?m)^\$DWGCODEPAGE",
    f"it is an EDIFACT, HL7, SIE or 1C message, {_NAMES_ENCODING}": (
        r"\A(?:UN[AB][:+]|MSH\||#FLAGGA|1CClientBankExchange)"
    ),
    f"it is a TeX source, {_NAMES_ENCODING}": r"(?m)^[^%\n]*?\\usepackage\[(?!utf8)[^]\n]*\]\{inputenc\}",
    f"it is a vCard or vCalendar, {_NAMES_ENCODING}": r"(?im)^[A-Z][\w.;=,-]*;CHARSET=(?!UTF-8)",
}
_HEAD_CHARACTERS = 1 << 20  # the signs above come early, and a search for them all is slow
_PHP_STRING = re.compile(r's:(?<!\ws:)\d+:(?:\\?"|&quot;)')
_BY_SUFFIX = {
    "Java reads such a file as ISO-8859-1": ".properties",
    "Windows does not read such a file as UTF-8": ".bat .cmd .inf .reg .vbs .rc .frm .bas .cls",
    "it is part of a spelling dictionary, whose .aff file names the encoding": ".aff .dic",
}
# In SQL, LaTeX, server pages, mode lines and many a configuration file.
_SETTING = re.compile(
    r"(?i)(?:charset|character[ _]set(?:_\w+)?|coding|code_?page|set names|\bfenc"
    r"|\bCA(?=\[)|\\begin\{CJK\*?\})"
    r"""[ \t]{0,9}[=:(\[{ ][=> \t]{0,9}["']?([\w-]{3,20})"""
)
_SERVER_CODE = re.compile(r"(?s)<\?(?!xml).*?(?:\?>|\Z)|<%.*?(?:%>|\Z)")
# In these formats, any mention of a charset but the declaration is ordinary text.
_PAGE_SUFFIXES = ".htm .html .shtml .xhtml"
_CONTENT_SUFFIXES = f"{_PAGE_SUFFIXES} .xml .rss .svg .js .mjs .css .json .md .rst .txt .csv .tsv .log"
_LEAST_RECORDS, _LEAST_RECORD_BYTES = 2, 20


def is_binary(name: Path, body: bytes) -> bool:
    return _has_suffix(name, _BINARY_SUFFIXES) or bool(_BINARY_START.match(body)) or _is_pickle(body)


def takes_bom(name: Path, text: str) -> bool:
    """A BOM breaks a #! line, stops PHP from sending headers, and is invalid in JSON."""
    return not (text.startswith("#!") or "<?php" in text or _has_suffix(name, ".json .jsonl .php .sh"))


def harm(name: Path, body: bytes, text: str, result: bytes, encoding: str) -> str | None:
    """Why the file would no longer work as `result`."""
    is_page = _has_suffix(name, _PAGE_SUFFIXES)
    for why, pattern in _BY_CONTENT.items():
        # A page may quote a patch or a mail, so only its start counts.
        if re.match(pattern, text) if is_page else re.search(pattern, text[:_HEAD_CHARACTERS]):
            return why
    if not is_page and _PHP_STRING.search(text):
        return f"it holds data that PHP serialized, {_COUNTS_BYTES}"
    for why, suffixes in _BY_SUFFIX.items():
        if _has_suffix(name, suffixes):
            return why
    if _has_suffix(name, ".ps1 .psm1") and not result.isascii() and not result.startswith(b"\xef\xbb\xbf"):
        return "Windows PowerShell reads UTF-8 only after a BOM, which --bom adds"
    if encoding == "UTF-8" or body == text.encode():
        return None
    if setting := _stale_setting(name, body, result.decode(), encoding):
        return f"it says {setting!r}, which would be false"
    return f"it has records of one width, {_COUNTS_BYTES}" if _has_fixed_width(body, result) else None


def _has_suffix(name: Path, suffixes: str) -> bool:
    return name.suffix.lower() in suffixes.split()


def _is_pickle(body: bytes) -> bool:
    """A pickle of protocol 0 is printable. This lists its operations without running them."""
    if body.endswith(b".") and body.startswith((b"(", b"V", b"c", b"\x80")):
        stream = io.BytesIO(body)
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            return sum(1 for _ in pickletools.genops(stream)) > 2 and not stream.read(1)
    return False


def _stale_setting(name: Path, body: bytes, text: str, encoding: str) -> str | None:
    """A setting that is left after relabelling, and names an encoding that reads this file."""
    if _has_suffix(name, _CONTENT_SUFFIXES):
        text = "\n".join([*_SERVER_CODE.findall(text), *re.findall(r"-\*-.*-\*-|\bvim?:.*", text)])
    for label, setting in {found[1]: found[0] for found in _SETTING.finditer(text)}.items():
        named = intended_encoding(label)
        # "UTF-16" does not say which byte order it means.
        are_both_wide = named and ENCODINGS[named].is_wide and ENCODINGS[encoding].is_wide
        if named and (are_both_wide or reads_alike(body, named, encoding)):
            return setting
    return None


def _has_fixed_width(body: bytes, result: bytes) -> bool:
    """Whether all lines are padded to one length in bytes, which conversion would change."""
    lines = body.rstrip(b"\r\n\x1a").splitlines()
    if len(lines) < _LEAST_RECORDS or len(set(map(len, lines))) > 1 or len(lines[0]) < _LEAST_RECORD_BYTES:
        return False
    return len(result) != len(body) and b"   " in body
