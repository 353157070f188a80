"""A folder as one site: sure files help their neighbours, and pages stay in step with their scripts."""

import html
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from unbake._command.inputs import STDIN, Input
from unbake._convert.document import Converter
from unbake._detection.comparison import reads_alike
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import browser_encoding
from unbake._encodings.table import ENCODINGS
from unbake._web import html_syntax as syntax
from unbake._web.declarations import declared_encoding

# Neighbours cannot choose a reading to which the file alone gives a lower probability than this.
# So "£5" among Russian pages does not become Russian.
_LEAST_OWN_CHANCE = 0.05
_LOADING_TAG = re.compile(f"<(?:script|link){syntax.NAME_END}({syntax.ATTRIBUTES})", syntax.FLAGS)
_ATTRIBUTE = re.compile(f"({syntax.ATTRIBUTE_NAME}){syntax.EQUALS}({syntax.ATTRIBUTE_VALUE})", syntax.FLAGS)


class _Load(NamedTuple):
    """A page's use of a script or style sheet, which a browser reads in `label` or in the page's encoding."""

    page: str
    page_encoding: str
    loaded: str
    label: str | None


class FolderContext:
    def __init__(self, converter: Converter) -> None:
        self._converter = converter
        self._encoding_counts: defaultdict[Path, Counter[str]] = defaultdict(Counter)
        self._loads_by_page: defaultdict[str, list[_Load]] = defaultdict(list)
        self._loads_of: defaultdict[str, list[_Load]] = defaultdict(list)
        # The names of unlabelled legacy files left unconverted, by real path.
        self._legacy: dict[str, str] = {}
        self._utf8_pages: set[str] = set()

    def learn(self, source: Input, body: bytes) -> None:
        if source.name == STDIN:
            return
        examined = self._converter.examine(source, body, {})
        found = examined.detection
        if found.encoding is None:
            return
        if found.encoding != "UTF-8" and not body.isascii():
            if examined.sure_encoding:
                for folder in source.folders:
                    self._encoding_counts[folder][examined.sure_encoding] += 1
            if found.method != "bom" and not declared_encoding(body):
                self._legacy[source.real_path] = source.name
        if found.declared == "UTF-8" == found.encoding or found.method == "bom":
            self.note_result(source, body)
        if source.relative.suffix.lower() not in (".js", ".txt", ".md"):
            for load in _loads(source, body, found.encoding):
                self._loads_by_page[load.page].append(load)
                self._loads_of[load.loaded].append(load)

    def detect(self, source: Input, body: bytes) -> Detection:
        """Neighbours count only where a file alone is unsure, and never for a reading that it rules out."""
        converter = self._converter
        alone = converter.examine(source, body).detection
        if converter.is_sure(alone) or alone.encoding in (None, "UTF-8") or source.name == STDIN:
            return alone
        nearest = next(filter(None, map(self._encoding_counts.get, source.folders)), Counter())
        read_as = {load.label or load.page_encoding for load in self._loads_of[source.real_path]}
        pages_agree_on_legacy = len(read_as) == 1 and read_as.isdisjoint({"UTF-8", "US-ASCII"})
        label = read_as.pop() if pages_agree_on_legacy else None
        helped = converter.examine(source, body, nearest, label).detection
        if helped.encoding and (helped.encoding == label or _could_be(helped.encoding, alone, body)):
            return helped
        return alone

    def loads_others(self, source: Input) -> bool:
        return source.real_path in self._loads_by_page

    def unconverted_script_of(self, page: Input) -> str | None:
        """A script or style sheet that is not converted, and is read in this page's encoding."""
        loads = self._loads_by_page.get(page.real_path, ())
        inheriting = (load.loaded for load in loads if not load.label and load.page_encoding != "UTF-8")
        return next(filter(None, map(self._legacy.get, inheriting)), None)

    def note_result(self, source: Input, result: bytes) -> None:
        """Note what the file will hold after the run."""
        self._legacy.pop(source.real_path, None)
        if declared_encoding(result) == "UTF-8":
            self._utf8_pages.add(source.real_path)

    def needs_bom(self, source: Input) -> bool:
        """Without a BOM, `<script charset=koi8-r>` or an unconverted page would garble this file."""
        return any(
            load.label != "UTF-8" if load.label else load.page not in self._utf8_pages
            for load in self._loads_of.get(source.real_path, ())
        )


def _could_be(encoding: str, alone: Detection, body: bytes) -> bool:
    same = (chance for name, chance in alone.candidates if name and reads_alike(body, name, encoding))
    return next(same, 0) >= _LEAST_OWN_CHANCE


def _loads(page: Input, body: bytes, encoding: str) -> Iterator[_Load]:
    folders = page.folders
    for tag in _LOADING_TAG.finditer(decode_as(body, encoding)):
        pairs = reversed(_ATTRIBUTE.findall(tag[1]))
        attributes = {name.lower(): html.unescape(value.strip("\"' ")) for name, value in pairs}
        is_style = "stylesheet" in attributes.get("rel", "").lower()
        address = attributes.get("href" if is_style else "src", "")
        path = unquote(re.split("[?#]", address)[0]).replace("\0", "")
        if not path or "//" in path:
            continue
        label = browser_encoding(attributes.get("charset", ""))
        # "/js/a.js" starts at the site's root, which may be any of the folders.
        for folder in folders if path.startswith("/") else folders[:1]:
            loaded = os.path.realpath(folder / path.lstrip("/"))
            yield _Load(page.real_path, encoding, loaded, label if label in ENCODINGS else None)
