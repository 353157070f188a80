"""Finding, counting and paging sites in SQL."""

import contextlib
import json
from collections.abc import Sequence

from unbake._for_proxy import ENCODINGS, intended_encoding
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import AMONG, Store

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


class Search:
    """The sites that match every word, most recent first."""

    def __init__(
        self, text: str = "", *, among: Sequence[str] | None = None, excluded: Sequence[str] = ()
    ) -> None:
        self._values = [json.dumps(excluded)]
        conditions = [f"site NOT {AMONG}", *map(self._condition, text.lower().split()[:_MAX_WORDS])]
        if among is not None:
            conditions.append(f"site {AMONG}")
            self._values.append(json.dumps(among))
        self._where = " AND ".join(conditions)

    def count(self, store: Store) -> int:
        return int(store.rows(f"SELECT count(*) FROM sites WHERE {self._where}", *self._values)[0][0])

    def sites(self, store: Store, limit: int, offset: int = 0) -> list[str]:
        query = f"SELECT site FROM sites WHERE {self._where} ORDER BY last_seen DESC LIMIT ? OFFSET ?"
        return [site for (site,) in store.rows(query, *self._values, limit, offset)]

    def _condition(self, word: str) -> str:
        """A word is a part of a name, a URL, a language or an encoding."""
        if "/" in word:
            with contextlib.suppress(ValueError):
                word = f"{Pattern.parse(word).host}:"
        terms = [
            tag
            for tag, name in LANGUAGE_NAMES.items()
            if word in (tag.lower(), tag.partition("-")[0], *name.lower().split())
        ]
        if "." not in word and (encoding := intended_encoding(word)):
            terms.append(encoding)
        if len(word) >= _SHORTEST_PART:
            terms += [name for name in ENCODINGS if word in name.lower()]
        self._values += [word.removeprefix("*"), *(f" {term} " for term in terms)]
        in_name = "instr(site, ?)" if word.isascii() else "instr(readable_site(site), ?)"
        return f"({in_name}{' OR instr(terms, ?)' * len(terms)})"
