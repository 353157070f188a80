"""Repairs for text that no single encoding shows right. Each acts only on strong evidence."""

import itertools
import re
from collections.abc import Callable
from functools import partial

import unbake
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._extras import needs_extra
from unbake._text.decode import text_encoding

with needs_extra("mend"):
    import ftfy

_Detect = Callable[..., unbake.Detection]

# A word with a non-ASCII byte. The bytes that end it are the second byte of a character in no encoding.
_WORD = re.compile(rb"(?<![^\0-/<>])[^\0-/<>\x80-\xff]*+[\x80-\xff][^\0-/<>]*+")
# Text between tags or line ends: the unit that a template takes from one source.
_FRAGMENT = re.compile(r"[^<>\n]+")
_NON_ASCII_RUN = re.compile(r"[^\0-\x7f]+")
_FTFY_CONFIG = ftfy.TextFixerConfig(fix_c1_controls=False, explain=False)

_SURE = 0.999
# Legacy text passes for a two-byte UTF-8 character about once in six, and for a longer one far less often.
_EVIDENCE_BY_LENGTH = {2: 1, 3: 3, 4: 3}
_ENOUGH_EVIDENCE = 6
_EMOJI = range(0x1F300, 0x1FB00)
# Legacy text read as UTF-8 has fewer whole characters than errors; damaged UTF-8 has many more.
_CHARACTERS_PER_ERROR = 3
# Characters. Western words seldom have more than two accented letters in a row.
_FOREIGN_RUN = 3
_LEAST_FOREIGN_CHARACTERS = 10

_WINDOWS_1252_BYTES = str.maketrans(
    decode_as(bytes(range(0x80, 0xA0)), "windows-1252"), "".join(map(chr, range(0x80, 0xA0)))
)


def mended(body: bytes, detection: unbake.Detection, *, url: str | None, language: str | None) -> str:
    encoding = text_encoding(detection)
    family = ENCODINGS[encoding].family
    # As plain text, since a label in the document cannot speak for the parts that disagree with it.
    detect = partial(unbake.detect, content_type="text/plain", url=url, language=language)
    text = None
    if detection.encoding and family in ("utf-8", "single-byte", "multi-byte"):
        text = _unmixed(body, detection, detect)
    if text is None:
        text = decode_as(body, encoding)
    if family in ("utf-8", "wide") and not text.isascii():
        text = _FRAGMENT.sub(_undo_misread_utf8, _undo_misread_legacy(text, detect))
    return text


def _unmixed(body: bytes, whole: unbake.Detection, detect: _Detect) -> str | None:
    """The text of a body that is part UTF-8 and part legacy, or None if it is all one."""
    if "\ufffd" not in decode_as(body, "UTF-8")[:-1]:
        return None
    spans = _utf8_spans(body)
    edges = [0, *itertools.chain.from_iterable(spans), len(body)]
    rest = b" ".join(body[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    in_utf8 = set(b"".join(body[start:end] for start, end in spans))
    if not spans or all(_is_cut_utf8(word, in_utf8) for word in _WORD.findall(rest)):
        return None
    legacy = _legacy_encoding(whole, detect(rest))
    if legacy is None:
        return None

    parts = []
    done = 0
    for start, end in spans:
        if _is_utf8(body[start:end], legacy, whole, detect):
            parts += [decode_as(body[done:start], legacy), decode_as(body[start:end], "UTF-8")]
            done = end
    return "".join(parts) + decode_as(body[done:], legacy) if parts else None


def _utf8_spans(body: bytes) -> list[tuple[int, int]]:
    """Where words that could be UTF-8 follow each other, with only ASCII between them."""
    spans = []
    for could_be, group in itertools.groupby(_WORD.finditer(body), lambda word: _could_be_utf8(word[0])):
        if could_be:
            words = list(group)
            spans.append((words[0].start(), words[-1].end()))
    return spans


def _could_be_utf8(word: bytes) -> bool:
    errors = word.decode(errors="replace").count("\ufffd") - word.count("\ufffd".encode())
    return not errors or _count_non_ascii(word.decode(errors="ignore")) >= errors * _CHARACTERS_PER_ERROR


def _is_cut_utf8(word: bytes, in_utf8: set[int]) -> bool:
    """A teaser cut inside a character ends in a first byte that the page's whole characters also have."""
    try:
        word.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data" and word[error.start] in in_utf8
    return False


def _legacy_encoding(whole: unbake.Detection, rest: unbake.Detection) -> str | None:
    standing = [whole.encoding] if whole.encoding == whole.declared else []
    ranked = [*standing, *(candidate.encoding for candidate in rest.candidates), "windows-1252"]
    if rest.encoding is None:
        return None
    return next(name for name in ranked if name and ENCODINGS[name].family in ("single-byte", "multi-byte"))


def _is_utf8(span: bytes, legacy: str, whole: unbake.Detection, detect: _Detect) -> bool:
    """Some legacy words are valid UTF-8 by chance, such as GBK 学习 and IBM866 так."""
    alone = detect(span + b"\n", candidates=["UTF-8", legacy])
    if alone.encoding != "UTF-8":
        return False
    if whole.encoding == "UTF-8":
        return True
    # The body may be sound legacy text, so it takes more to change it.
    text = span.decode(errors="replace")
    if alone.confidence < _SURE or "\ufffd" in text:
        return False
    row = ENCODINGS[legacy]
    foreign = {each for each in text if not each.isascii() and ord(each) not in _EMOJI}
    if not foreign or (
        row.family == "single-byte" and all(each.encode(row.codec, "ignore") for each in foreign)
    ):
        return True  # the page's own alphabet, which chance hardly ever gives
    evidence = sum(_EVIDENCE_BY_LENGTH[len(each.encode())] for each in foreign)
    words = " ".join(_NON_ASCII_RUN.findall(text))
    is_language = _main_script([words]) == "Latin" or detect(words.encode()).language is not None
    is_letters = 2 * sum(map(str.isalpha, foreign)) > len(foreign)
    return evidence >= _ENOUGH_EVIDENCE and is_letters and is_language


def _undo_misread_utf8(fragment: re.Match[str]) -> str:
    """BÃ¼cher: UTF-8 that was read as a single-byte encoding."""
    text = fragment[0]
    if text.isascii():
        return text
    fixed = ftfy.fix_encoding(text, _FTFY_CONFIG)
    # Undoing UTF-8 joins characters. ftfy would also swap control characters for windows-1252's.
    return fixed if len(fixed) < len(text) else text


def _undo_misread_legacy(text: str, detect: _Detect) -> str:
    """Íàø êëóá: another script in a legacy encoding, read as Latin-1 or windows-1252."""
    suspects = {
        fragment: raw
        for fragment in _FRAGMENT.findall(text)
        if _looks_foreign(fragment) and (raw := _as_western_bytes(fragment)) and not _could_be_utf8(raw)
    }
    if sum(map(_count_non_ascii, suspects)) < _LEAST_FOREIGN_CHARACTERS:
        return text
    found = detect(b"\n".join(suspects.values()) + b"\n")
    encoding = text_encoding(found)
    if found.confidence < _SURE or found.language is None or encoding in ("UTF-8", "windows-1252"):
        return text
    reread = "".join(decode_as(raw, encoding) for raw in suspects.values())
    if "\ufffd" in reread or _main_script(_NON_ASCII_RUN.findall(reread)) in ("Latin", None):
        return text

    def mend(fragment: re.Match[str]) -> str:
        # Words too short to raise suspicion go with the rest, unless they are Western: café, Grüße.
        raw = suspects.get(fragment[0]) or _as_western_bytes(fragment[0])
        is_western = fragment[0] not in suspects and re.search(
            r"[A-Za-z][^\0-\x7f]|[^\0-\x7f][A-Za-z]|\A[^À-ÿ]*\Z", fragment[0]
        )
        return fragment[0] if not raw or is_western or _could_be_utf8(raw) else decode_as(raw, encoding)

    return _FRAGMENT.sub(mend, text)


def _looks_foreign(fragment: str) -> bool:
    """Most of the non-ASCII characters stand in long runs, which are no rule of dashes and no alphabet."""
    runs = _NON_ASCII_RUN.findall(fragment)
    long = "".join(run for run in runs if len(run) >= _FOREIGN_RUN and len(set(run)) > 1)
    rising = sum(first < second for first, second in itertools.pairwise(long))
    is_alphabet = len(long) >= _LEAST_FOREIGN_CHARACTERS and rising > 0.85 * len(long)
    return 2 * len(long) > sum(map(len, runs)) and not is_alphabet


def _as_western_bytes(fragment: str) -> bytes | None:
    try:
        return fragment.translate(_WINDOWS_1252_BYTES).encode("latin-1")
    except UnicodeEncodeError:
        return None


def _main_script(words: list[str]) -> str | None:
    scripts = unbake.character_sets(" ".join(words)).scripts
    return max(scripts, key=scripts.__getitem__, default=None)


def _count_non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
