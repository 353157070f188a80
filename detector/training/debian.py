"""Text and word lists out of pinned Debian packages."""

import io
import re
import struct
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import polib

LIBREOFFICE_VERSION = "4:7.4.7-1+deb12u14"
TESSERACT_VERSION = "1:4.1.0-2"
# Running text: each package's version and licence. The model takes only counts of characters from them.
TEXT_PACKAGES = {
    "anarchism": ("15.3-3", "GPL-2"),
    "debian-handbook": ("11.20220922", "CC BY-SA 3.0"),
    "dict-foldoc": ("20230119-1", "GFDL"),
    "fortunes": ("1:1.99.1-7.3", "BSD"),
    "fortunes-bg": ("1.4", "GPL"),
    "fortunes-cs": ("2.0.9-1.1", "GPL"),
    "fortunes-de": ("0.35-1", "GPL-2+"),
    "fortunes-es": ("1.36", "GPL-2+"),
    "fortunes-it": ("1.99-4.1", "public domain"),
    "fortunes-pl": ("0.0.20130525-3", "GPL-2+"),
    "fortunes-ru": ("1.52-3.1", "GPL-2+"),
    "fortunes-zh": ("2.98", "GPL-3+"),
    "jargon-text": ("4.4.7-4.1", "public domain"),
    "libreoffice-help-en-us": (LIBREOFFICE_VERSION, "MPL-2.0"),
    "trans-de-en": ("1.9-6", "GPL-2+"),
    "unicode-cldr-core": ("41-0.1", "Unicode-DFS-2016"),
}
CACHE = Path(__file__).parents[2] / ".cache" / "training"

# Slots in the table of contents of a .traineddata file.
_WORD_GRAPH, _ALPHABET = 19, 21


def _files(package: str, version: str, pattern: str) -> Iterator[tuple[str, bytes]]:
    """The package's files whose paths match. apt checks the download against the signed index."""
    archive = CACHE / f"{package}_{version.replace(':', '%3a')}_all.deb"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", f"{package}={version}"], cwd=CACHE, check=True)
    with tarfile.open(fileobj=io.BytesIO(_unpacked(archive))) as tar:
        for member in sorted(tar, key=lambda member: member.name):
            if member.isfile() and fnmatchcase(member.name, pattern) and (file := tar.extractfile(member)):
                yield member.name, file.read()


@lru_cache(maxsize=3)  # the handbook serves one language after another
def _unpacked(archive: Path) -> bytes:
    return subprocess.run(["dpkg-deb", "--fsys-tarfile", archive], capture_output=True, check=True).stdout


def text_files(package: str, pattern: str) -> Iterator[tuple[str, bytes]]:
    return _files(package, TEXT_PACKAGES[package][0], pattern)


def libreoffice_messages(locale: str) -> Iterator[tuple[str, str]]:
    """Each message in English and in translation, without the marks of its shortcut key."""
    for _, catalogue in _files(f"libreoffice-l10n-{locale}", LIBREOFFICE_VERSION, "*.mo"):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(catalogue)
            entries = polib.mofile(file.name)
        for entry in entries:
            yield re.sub("[~_]", "", entry.msgid), re.sub("[~_]", "", entry.msgstr)


def libreoffice_text(locale: str) -> str:
    """The distinct translated messages, less the words that were left in English."""
    messages = set()
    for source, translation in libreoffice_messages(locale):
        english = set(re.findall(r"\w+", source))
        messages.add(" ".join(word for word in re.findall(r"\w+", translation) if word not in english))
    return "\n".join(sorted(messages))


def tesseract_words(code: str) -> Iterator[str]:
    """The dictionary that Tesseract keeps for a language, as a graph of 64-bit edges."""
    ((_, data),) = _files(f"tesseract-ocr-{code}", TESSERACT_VERSION, "*.traineddata")
    offsets = struct.unpack_from(f"<{_ALPHABET + 1}q", data, 4)
    _, letter_count, edge_count = struct.unpack_from("<hii", data, offsets[_WORD_GRAPH])
    edges = struct.unpack_from(f"<{edge_count}Q", data, offsets[_WORD_GRAPH] + 10)
    lines = data[offsets[_ALPHABET] :].split(b"\n")[1 : letter_count + 1]
    letters = [line.split(b" ")[0].decode() for line in lines]
    letter_bits = letter_count.bit_length()
    last_sibling, ends_word = 1 << letter_bits, 4 << letter_bits

    pending = [(0, "")]
    while pending:
        index, prefix = pending.pop()
        edge = edges[index]
        word = prefix + letters[edge & (last_sibling - 1)]
        if edge & ends_word:
            yield word
        if not edge & last_sibling:
            pending.append((index + 1, prefix))
        if child := edge >> (letter_bits + 3):
            pending.append((child, word))
