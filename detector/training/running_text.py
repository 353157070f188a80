"""Running text, which has what word lists lack: capitals, digits, symbols and their neighbours."""

import gzip
import html
import math
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from training import cldr, debian, synthetic_text
from training.characters import SHAPES, Shape
from training.languages import LanguageRow

# A word as the sampler cuts it, and whether a number stands beside it. Counts are by their square root,
# since only a page's first use of a word pays in full.
Words = dict[tuple[str, bool], float]

# Shares of a language's words. These sources are generated, so their own size means nothing.
PATTERN_SHARE = 0.03
MARK_SHARE = 0.02
DRAWING_SHARE = 0.002

_WORD = re.compile(r"((?<=[0-9] ))?([0-9A-Za-z\x80-\ufffb]+)(?=( [0-9])?)")
_BLOCK_TAG = re.compile(r"<(?:script|style).*?</(?:script|style)>|<[^<>]*>", re.DOTALL)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|span|code|sup|sub)\b[^<>]*>")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def _texts_in(package: str, pattern: str) -> Iterator[str]:
    for name, data in debian.text_files(package, pattern):
        try:
            text = (gzip.decompress(data) if name.endswith((".gz", ".dz")) else data).decode()
        except UnicodeDecodeError:
            continue  # an index, or a copy in another encoding
        if name.endswith(".html"):
            text = html.unescape(_BLOCK_TAG.sub("\n", _INLINE_TAG.sub("", text)))
        yield _TERMINAL_COLOUR.sub("", text)


def read(source: str, folder: Path) -> str:
    kind, _, name = source.partition(":")
    if kind == "file":
        return (folder / name).read_text("utf-8-sig")
    if kind == "libreoffice":
        return "\n".join(sorted({translation for _, translation in debian.libreoffice_messages(name)}))
    if kind not in debian.TEXT_PACKAGES:
        raise ValueError(f"{source!r} does not start with file:, libreoffice: or a package in debian.py")
    return "\n".join(_texts_in(kind, name))


def _words_in(text: str) -> Words:
    found = _WORD.finditer(unicodedata.normalize("NFC", text))
    counts = Counter((match[2], match[1] is not None or match[3] is not None) for match in found)
    return {word: count**0.5 for word, count in counts.items()}


@cache
def _words_of_source(source: str, folder: Path) -> Words:
    return _words_in(read(source, folder))


def _mixed(parts: Iterable[tuple[Words, float]]) -> Words:
    mixture: Words = {}
    for words, share in parts:
        scale = share / (math.fsum(words.values()) or 1)
        for word, count in words.items():
            mixture[word] = mixture.get(word, 0) + count * scale
    return mixture


def prose_of(row: LanguageRow) -> Words:
    """The share of each word in the language's own text. Each source counts alike."""
    sources = row.text or [source for source in row.sources if source.startswith("file:")]
    return _mixed((_words_of_source(source, row.folder), 1 / len(sources)) for source in sources)


def symbols_of(row: LanguageRow, common_words: list[str]) -> Words:
    """Prices, measures, quotations and frames, which manuals and proverbs have too few of."""
    generator = random.Random(row.tag)
    patterns = cldr.examples(row.tag, common_words, generator) if row.cldr else ""
    marks = synthetic_text.marks(
        common_words, generator, is_cjk=SHAPES[ord(common_words[0][0])] == Shape.IDEOGRAPH
    )
    frames = synthetic_text.drawings(common_words, generator)
    shares = {patterns: PATTERN_SHARE, marks: MARK_SHARE, frames: DRAWING_SHARE}
    return _mixed((_words_in(text), share) for text, share in shares.items())
