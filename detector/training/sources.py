"""Word frequencies for a language, from the sources that its row names."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import distribution, version
from itertools import islice
from pathlib import Path

from training import cldr, debian
from training.characters import FOLDED, PLANE, is_letter
from training.languages import LanguageRow
from training.respelling import RESPELLINGS

Frequencies = dict[str, float]

MAX_WORDS = 150_000  # per source: rarer words are mostly typos and other languages
_LETTERS_ONLY = "".join(FOLDED[ord(char)] if is_letter(char) else " " for char in PLANE)
_WORD_AND_COUNT = re.compile(r"(\S+)[\s,;]+(\d+(?:\.\d+)?)")


def _frequencies(weighted_texts: Iterable[tuple[str, float]]) -> Frequencies:
    """The share of each run of letters, case folded, commonest first."""
    totals: Frequencies = defaultdict(float)
    for text, weight in weighted_texts:
        for word in text.translate(_LETTERS_ONLY).split():
            if weight > 0 and max(word) <= "\uffff":
                totals[word] += weight
    # The built-in sum rounds differently from Python 3.12 on, which would reorder near ties.
    total = math.fsum(totals.values())
    return {word: totals[word] / total for word in sorted(totals, key=lambda word: (-totals[word], word))}


def _wordfreq(code: str) -> Mapping[str, float]:
    import wordfreq

    # wordfreq folds the Greek final sigma.
    return {re.sub("σ$", "ς", word): n for word, n in wordfreq.get_frequency_dict(code).items()}


def _tesseract(code: str) -> Mapping[str, float]:
    # The lists have no counts, and some English. Short words are the commoner ones.
    english = set(islice(_wordfreq("en"), 20_000))
    words = (word for word in debian.tesseract_words(code) if word.isalpha() and word.lower() not in english)
    return {word: 0.7 ** max(len(word), 4) * (1 if word == word.lower() else 0.3) for word in words}


def _file(path: Path) -> Mapping[str, float]:
    """Lines of a word and its count, or else running text."""
    try:
        text = unicodedata.normalize("NFC", path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8; `unbake convert` can make it so") from error
    rows = [row for line in text.splitlines() if (row := _WORD_AND_COUNT.fullmatch(line.strip()))]
    if 2 * len(rows) <= sum(1 for line in text.splitlines() if line.strip()):
        return Counter(text.split())
    counts: Frequencies = defaultdict(float)
    for row in rows:
        counts[row[1]] += float(row[2])
    return counts


def _read(source: str, folder: Path) -> Mapping[str, float]:
    match source.split(":", 1):
        case ["wordfreq", code]:
            return _wordfreq(code)
        case ["libreoffice", locale]:
            return Counter(debian.libreoffice_text(locale).split())
        case ["tesseract", code]:
            return _tesseract(code)
        case ["pythainlp", name]:
            return _file(Path(str(distribution("pythainlp").locate_file(f"pythainlp/corpus/{name}.txt"))))
        case ["cldr", locale]:
            return {word: 1 for word in cldr.names(locale).split() if not word.isascii()}
        case ["file", name]:
            return _file(folder / name)
    raise ValueError(
        f"{source!r} does not start with wordfreq:, libreoffice:, tesseract:, pythainlp:, cldr: or file:"
    )


def word_frequencies(row: LanguageRow) -> Frequencies:
    words = _frequencies(
        (word, share * weight)
        for source, weight in row.sources.items()
        for word, share in islice(_frequencies(_read(source, row.folder).items()).items(), MAX_WORDS)
    )
    if not words:
        raise ValueError(f"the sources of {row.tag} hold no words")
    for name, part in row.respell.items():
        if name not in RESPELLINGS:
            raise ValueError(f"respell takes {', '.join(RESPELLINGS)}, not {name!r}")
        words = _frequencies(
            spelling
            for word, share in words.items()
            for spelling in ((word, share * (1 - part)), (RESPELLINGS[name](word), share * part))
        )
    return words


def credits_for(rows: Sequence[LanguageRow]) -> list[str]:
    """Each source with its version and licence, for the model's header."""
    kinds = {source.split(":")[0] for row in rows for source in (*row.sources, *row.text)}
    kinds |= {"OpenCC" for row in rows if "traditional" in row.respell}
    kinds |= {"pypinyin" for row in rows if "pinyin" in row.respell}
    if "cldr" in kinds or any(row.cldr for row in rows):
        kinds = kinds - {"cldr"} | {"unicode-cldr-core"}
    from_pypi = {
        "pypinyin": "MIT",
        "wordfreq": "CC BY-SA 4.0",
        "pythainlp": "CC0 1.0",
        "OpenCC": "Apache-2.0",
    }
    others = {
        "libreoffice": f"LibreOffice translations, Debian {debian.LIBREOFFICE_VERSION} (MPL-2.0)",
        "tesseract": f"Tesseract word lists, Debian {debian.TESSERACT_VERSION} (Apache-2.0)",
        "file": "local files",
        **{name: f"{name}, Debian {pin} ({terms})" for name, (pin, terms) in debian.TEXT_PACKAGES.items()},
    }
    return [others.get(kind) or f"{kind} {version(kind)} ({from_pypi[kind]})" for kind in sorted(kinds)]
