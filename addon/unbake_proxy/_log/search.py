"""Finding, counting and paging sites in SQL, so that 200,000 of them list as quickly as a few."""

import contextlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from unbake._for_proxy import ENCODINGS, intended_encoding
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import AMONG, Store
from unbake_proxy._log.summaries import OPEN_FLAGS, flags_expired_at

# The English names of the languages that the detector knows.
LANGUAGE_NAMES = {
    "af": "Afrikaans", "ar": "Arabic", "be": "Belarusian", "bg": "Bulgarian", "bn": "Bengali", "br": "Breton",
    "ca": "Catalan", "cs": "Czech", "cy": "Welsh", "da": "Danish", "de": "German", "el": "Greek",
    "en": "English", "eo": "Esperanto", "es": "Spanish", "et": "Estonian", "eu": "Basque", "fa": "Persian",
    "fi": "Finnish", "fil": "Filipino", "fr": "French", "ga": "Irish", "gl": "Galician", "he": "Hebrew",
    "hi": "Hindi", "hr": "Croatian", "hu": "Hungarian", "hy": "Armenian", "id": "Indonesian",
    "is": "Icelandic", "it": "Italian", "ja": "Japanese", "ka": "Georgian", "kk": "Kazakh", "ko": "Korean",
    "lt": "Lithuanian", "lv": "Latvian", "mk": "Macedonian", "mn": "Mongolian", "ms": "Malay",
    "mt": "Maltese", "nb": "Norwegian Bokmål", "nl": "Dutch", "nn": "Norwegian Nynorsk", "pl": "Polish",
    "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sk": "Slovak", "sl": "Slovenian",
    "sq": "Albanian", "sr": "Serbian", "sv": "Swedish", "sw": "Swahili", "ta": "Tamil", "tg": "Tajik",
    "th": "Thai", "tr": "Turkish", "tt": "Tatar", "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese",
    "zh-Hans": "Simplified Chinese", "zh-Hant": "Traditional Chinese", "zh-Latn": "Pinyin Chinese",
}  # fmt: skip
# Each word costs a pass over the sites, and SQLite bounds the depth of an expression.
_MAX_WORDS = 8
# A shorter word is part of too many encodings' names to mean one.
_SHORTEST_PART = 3


class Figures(NamedTuple):
    sites: int
    responses: int
    changed: int
    flagged: int


class Search:
    """The sites that match every word, most recent first.

    A word is a language, an encoding, a URL or a part of a name. One in quotes is a part of a name.
    """

    def __init__(self, text: str = "", *, only_flagged: bool = False, excluded: Sequence[str] = ()) -> None:
        self.tags: list[str] = []  # the words that were taken for a language tag, and not looked for in names
        self._values: list[object] = []
        conditions = [self._condition(word) for word in _words(text)]
        if only_flagged:
            conditions.append(f"site IN (SELECT site FROM {OPEN_FLAGS})")
            self._values.append(flags_expired_at())
        if excluded:
            conditions.append(f"site NOT {AMONG}")
            self._values.append(json.dumps(excluded))
        self._where = " AND ".join(conditions) or "true"

    def count(self, store: Store) -> int:
        return int(store.rows(f"SELECT count(*) FROM sites WHERE {self._where}", *self._values)[0][0])

    def sites(self, store: Store, limit: int, offset: int = 0) -> list[str]:
        query = f"SELECT site FROM sites WHERE {self._where} ORDER BY last_seen DESC LIMIT ? OFFSET ?"
        return [site for (site,) in store.rows(query, *self._values, limit, offset)]

    def _condition(self, word: str) -> str:
        if (name := word.strip("\"'“”")) != word:
            return self._any_of(name=name)
        if "/" in word:
            with contextlib.suppress(ValueError):
                return self._host_condition(Pattern.parse(word))
        wanted = _language_of(word)
        if tags := [tag for tag in LANGUAGE_NAMES if wanted in (tag.lower(), tag.partition("-")[0])]:
            self.tags.append(word)
            return self._any_of(*tags)
        terms = [tag for tag, name in LANGUAGE_NAMES.items() if word in name.lower().split()]
        if "." not in word and (encoding := intended_encoding(word)):
            terms.append(encoding)
        if len(word) >= _SHORTEST_PART:
            terms += [name for name in ENCODINGS if word in name.lower()]
        return self._any_of(*terms, name=word.removeprefix("*"))

    def _any_of(self, *terms: str, name: str | None = None) -> str:
        tests = ["instr(terms, ?)"] * len(terms)
        self._values += [f" {term} " for term in terms]
        if name is not None:
            in_its_script = "instr(site, 'xn--') AND instr(readable_site(site), ?)"
            tests.append("instr(site, ?)" if name.isascii() else in_its_script)
            self._values.append(name)
        return f"({' OR '.join(tests)})"

    def _host_condition(self, pattern: Pattern) -> str:
        """A URL finds its host under either scheme."""
        if pattern.port not in (None, 80, 443):
            self._values.append(f"{pattern.host}:{pattern.port}")
            return "site = ?"
        self._values += [f"{pattern.host}:", f"{pattern.host};"]
        return "site > ? AND site < ?"


def _words(text: str) -> list[str]:
    """Words that together name an encoding, as in "euc kr", count as one."""
    words = text.lower().split()[:_MAX_WORDS]
    for length in (4, 3, 2):
        for start in range(len(words)):
            name = "-".join(words[start : start + length])
            if name.replace("-", "").isalnum() and intended_encoding(name):
                words[start : start + length] = [name]
    return words


def _language_of(word: str) -> str:
    """A tag without its region. For Chinese, the region gives the script."""
    language, _, region = word.replace("_", "-").partition("-")
    if len(region) != 2:
        return word
    return language if language != "zh" else "zh-hant" if region in ("tw", "hk", "mo") else "zh-hans"


def figures(store: Store) -> Figures:
    query = f"""
        SELECT count(*), ifnull(sum(responses), 0), ifnull(sum(changed), 0),
            (SELECT count(DISTINCT site) FROM {OPEN_FLAGS})
        FROM sites"""
    return Figures(*store.rows(query, flags_expired_at())[0])


def lately_flagged(store: Store, limit: int) -> list[str]:
    query = f"SELECT DISTINCT site FROM {OPEN_FLAGS} ORDER BY time DESC LIMIT ?"
    return [site for (site,) in store.rows(query, flags_expired_at(), limit)]
