"""One file: whether it may be converted, and what it becomes."""

import argparse
import codecs
from typing import Any, NamedTuple

from unbake._command.inputs import Input, hints_for, text_filter
from unbake._convert import formats, misreadings
from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import mend_text
from unbake._text.relabel import as_utf8
from unbake._text.utf8 import kept_bom, without_idle_escapes
from unbake._web import media_types

_START_BYTES = 64 * 1024
_RIVALS = 3  # candidates worth a look, the answer included: the rest share next to no confidence


class RefusedError(Exception):
    def __str__(self) -> str:
        return f"not converted: {self.args[0]}"


class Checked(NamedTuple):
    encoding: str
    result: bytes
    warning: str | None


class Converter:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self.wanted = text_filter(arguments)
        self.url: str | None = arguments.url
        self.writes_files = bool(arguments.in_place or arguments.output_dir or arguments.dry_run)
        self._replaces_originals = self.writes_files and not arguments.output_dir

    def detect(self, source: Input, body: bytes, label: str | None = None, **more: Any) -> Detection:
        hints = hints_for(source, self._arguments) | more
        essence, charset = media_types.parse(hints["content_type"])
        if label and not charset:
            hints["content_type"] = f"{essence or 'text/plain'}; charset={label}"
        return detect(body, **hints)

    def is_sure(self, found: Detection) -> bool:
        return bool(found.confidence >= self._arguments.min_confidence)

    def starts_as_binary(self, source: Input) -> bool:
        with source.open() as file:
            return self.detect(source, file.read(_START_BYTES)).encoding is None

    def check(self, source: Input, body: bytes, found: Detection) -> Checked | None:
        """None for a file that is not meant: one that fails the filter, or binary in a folder."""
        arguments = self._arguments
        content_type = hints_for(source, arguments)["content_type"]
        if not self.wanted.allows(body, found, content_type):
            return None
        if source.in_folder and (found.encoding is None or formats.is_binary(source.relative, body)):
            return None
        encoding = found.encoding if found.method == "bom" else arguments.encoding or found.encoding
        if encoding is None:
            raise RefusedError("it is binary; if it is text after all, name its encoding with --from")
        body = without_idle_escapes(body, encoding)
        text = self._text(body, encoding)
        result = self._encoded(source, body, text)
        if result == body and encoding == found.encoding:
            return Checked(encoding, result, None)

        # --force for a whole folder, or for `*`, is not meant for the pictures and databases in it.
        is_insisted = arguments.force and arguments.encoding and not source.in_folder
        if (self._replaces_originals or source.in_folder) and not is_insisted:
            is_binary = found.encoding is None or formats.is_binary(source.relative, body)
            if sign := "it is binary" if is_binary else misreadings.controls(text):
                raise RefusedError(f"{sign}; if it is text after all, name it with --from and --force")
        is_forced = arguments.force and not (source.in_folder and found.encoding == "UTF-8" != encoding)
        if not is_forced and (doubt := self._doubt(body, found, encoding, text)):
            raise RefusedError(f"{doubt}, or use --force")
        harm = formats.harm(source.relative, body, text, result, encoding) if result != body else None
        if harm and self.writes_files and (source.in_folder or not arguments.force):
            raise RefusedError(f"{harm}; if that does not matter, name it with --force")
        return Checked(encoding, result, harm)

    def convert(self, source: Input, body: bytes, encoding: str) -> bytes:
        """The result that `check` gave."""
        return self._encoded(source, body, self.text(source, body, encoding))

    def text(self, source: Input, body: bytes, encoding: str) -> str:
        return self._text(without_idle_escapes(body, encoding), encoding)

    def _text(self, body: bytes, encoding: str) -> str:
        if self._arguments.mend:
            return mend_text(body, encoding, url=self.url, language=self._arguments.expect_language)
        return decode_as(body, encoding)

    def _encoded(self, source: Input, body: bytes, text: str) -> bytes:
        if not body.startswith(codecs.BOM_UTF8):
            text = text.removeprefix("\ufeff")
        result = as_utf8(text, hints_for(source, self._arguments)["content_type"])
        is_needless = source.in_folder and result.isascii()
        if self._arguments.bom and not is_needless and formats.takes_bom(source.relative, text):
            return codecs.BOM_UTF8 + result
        return kept_bom(body) + result

    def _doubt(self, body: bytes, found: Detection, encoding: str, text: str) -> str | None:
        is_named = self._arguments.encoding and found.method != "bom"
        if loss := misreadings.loss(body, encoding, text):
            return loss
        is_utf8 = found.encoding == "UTF-8" and self.is_sure(found)
        may_be_utf8 = self._replaces_originals and misreadings.is_utf8(body)
        if ENCODINGS[encoding].family != "utf-8" and not body.isascii() and (is_utf8 or may_be_utf8):
            # Else a second run would garble what the first one converted.
            return f"it is UTF-8 already, not {encoding}; leave {'out --from' if is_named else 'it'}"
        if is_named and not self._replaces_originals:
            return None
        if mixture := misreadings.mixture(body, encoding, text, is_mended=self._arguments.mend):
            return mixture
        if not (is_named or self.is_sure(found) or self._rivals_mend_alike(body, found, text)):
            odds = ", ".join(f"{name} {confidence:.1%}" for name, confidence in found.candidates[:_RIVALS])
            return f"unsure of its encoding ({odds}); name it with --from"
        return None

    def _rivals_mend_alike(self, body: bytes, found: Detection, text: str) -> bool:
        """Encodings that differ only on the part that mending reads anew are one answer."""
        if not self._arguments.mend:
            return False
        rivals = found.candidates[1:_RIVALS]
        alike = sum(chance for name, chance in rivals if name and self._text(body, name) == text)
        return bool(found.confidence + alike >= self._arguments.min_confidence)
