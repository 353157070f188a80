"""Choosing texts by language, script or repertoire."""

import codecs
import re
from collections.abc import Iterable

from unbake._detection.priors import meant_languages
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import require_encoding
from unbake._encodings.repertoires import character_sets, script_named
from unbake._encodings.table import NARROW_CODECS
from unbake._methods.model import load_model
from unbake._web import media_types
from unbake._web.markup import visible_text

# Japanese and Korean mix scripts, and ISO 15924 has a code for each mix.
_SCRIPT_MIXES = {"jpan": ("Han", "Hiragana", "Katakana"), "kore": ("Hangul", "Han")}


def listed(values: Iterable[str]) -> list[str]:
    """The items of lists as people type them: "ru, uk"."""
    return [item.strip() for value in values for item in re.split(r"[,;]", value) if item.strip()]


class LanguageFilter:
    """A set of BCP 47 tags, in which zh takes in zh-Hans and zh-Hant, and pt-BR means pt."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._tags = {known for tag in listed(tags) for known in _languages_named(tag)}

    def __bool__(self) -> bool:
        return bool(self._tags)

    def allows(self, language: str | None) -> bool:
        return not self._tags or language in self._tags


def _languages_named(tag: str) -> list[str]:
    known = load_model().languages
    if named := meant_languages(tag, known):
        return named
    raise ValueError(f"unknown language {tag!r}; known: {', '.join(sorted(set(known)))}")


class TextFilter:
    """Passes a text in one of the languages, mostly in the scripts, that fits one of the repertoires."""

    def __init__(
        self, languages: Iterable[str] = (), scripts: Iterable[str] = (), repertoires: Iterable[str] = ()
    ) -> None:
        self._languages = LanguageFilter(languages)
        self._scripts = {script for name in listed(scripts) for script in _scripts_named(name)}
        self._repertoires = {_repertoire_named(label) for label in listed(repertoires)}

    def __bool__(self) -> bool:
        return bool(self._languages) or self.reads_text

    @property
    def reads_text(self) -> bool:
        return bool(self._scripts or self._repertoires)

    def allows(self, body: bytes, detection: Detection, content_type: str | None) -> bool:
        if not self:
            return True
        if detection.encoding is None or (self._languages and not self._languages.allows(detection.language)):
            return False
        if not self.reads_text:
            return True
        text = decode_as(body, detection.encoding)
        if media_types.is_markup(media_types.parse(content_type).essence, text):
            text = visible_text(text, len(text))
        scripts, repertoires = character_sets(text)
        in_scripts = not self._scripts or sum(scripts.get(name, 0) for name in self._scripts) >= 0.5
        return in_scripts and (
            not self._repertoires or any(_fits(text, name, repertoires) for name in self._repertoires)
        )


def _scripts_named(name: str) -> tuple[str, ...]:
    if mix := _SCRIPT_MIXES.get(name.lower()):
        return mix
    if script := script_named(name):
        return (script,)
    raise ValueError(
        f"unknown script {name!r}; give a Unicode script, such as Latin, Cyrillic, Han or Hangul"
    )


def _repertoire_named(label: str) -> str:
    encoding = require_encoding(label)
    if encoding.startswith("UTF-"):
        raise ValueError(f"{encoding} holds every text; name a legacy encoding, such as GBK")
    try:
        codec = codecs.lookup(label).name
    except LookupError:
        return encoding
    return codec if codec in NARROW_CODECS else encoding


def _fits(text: str, name: str, repertoires: tuple[str, ...]) -> bool:
    if name in NARROW_CODECS:
        return text.encode(name, "ignore").decode(name) == text
    return name in repertoires
