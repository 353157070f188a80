"""Text and word lists out of pinned Debian packages."""

import io
import re
import struct
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polib

LIBREOFFICE_VERSION = "4:7.4.7-1+deb12u14"
TESSERACT_VERSION = "1:4.1.0-2"
CACHE = Path(__file__).parents[2] / ".cache" / "training"

# Slots in the table of contents of a .traineddata file.
_WORD_GRAPH, _ALPHABET = 19, 21


def _files(package: str, version: str, suffix: str) -> Iterator[bytes]:
    """The package's files with this suffix. apt checks the download against the signed index."""
    archive = CACHE / f"{package}_{version.replace(':', '%3a')}_all.deb"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", f"{package}={version}"], cwd=CACHE, check=True)
    data = subprocess.run(["dpkg-deb", "--fsys-tarfile", archive], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        for member in sorted(tar, key=lambda member: member.name):
            if member.name.endswith(suffix) and (file := tar.extractfile(member)):
                yield file.read()


def libreoffice_text(locale: str) -> str:
    """The distinct translated messages, less the words that were left in English."""
    messages = set()
    for catalogue in _files(f"libreoffice-l10n-{locale}", LIBREOFFICE_VERSION, ".mo"):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(catalogue)
            entries = polib.mofile(file.name)
        for entry in entries:
            source, translation = (re.sub("[~_]", "", text) for text in (entry.msgid, entry.msgstr))
            english = set(re.findall(r"\w+", source))
            messages.add(" ".join(word for word in re.findall(r"\w+", translation) if word not in english))
    return "\n".join(sorted(messages))


def tesseract_words(code: str) -> Iterator[str]:
    """The dictionary that Tesseract keeps for a language, as a graph of 64-bit edges."""
    (data,) = _files(f"tesseract-ocr-{code}", TESSERACT_VERSION, ".traineddata")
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
