"""One file: whether it may be converted, and what it becomes."""

import argparse
import codecs
from typing import NamedTuple

from unbake._command.inputs import Input, content_type_of, text_filter
from unbake._command.report import RefusedError
from unbake._convert import formats, text_checks
from unbake._detection import priors
from unbake._detection.comparison import is_utf8, reads_alike
from unbake._detection.precedence import Examination, examine
from unbake._detection.result import Detection
from unbake._detection.site_memory import site_of
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._text.decode import text_of, without_idle_escapes
from unbake._text.relabel import as_utf8, kept_bom
from unbake._web import media_types

_START_BYTES = 64 * 1024  # enough to recognise a binary file
_UTF16_LINE_END = "\r\n".encode("utf-16-le")
_IF_MEANT = "to convert it anyway, give its own path, with --force"
_TOP_CANDIDATES = 3  # the others have almost no confidence between them


class Checked(NamedTuple):
    encoding: str
    result: bytes
    warning: str | None  # why the file's format may break


class Converter:
    """Applies the command's options to one file at a time."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self.wanted = text_filter(arguments)
        self._hints = priors.gather(
            site_of(arguments.url), arguments.expect_language, arguments.expect_encoding
        )
        self.writes_files = bool(arguments.in_place or arguments.output_dir or arguments.dry_run)
        self._replaces_originals = self.writes_files and not arguments.output_dir

    def examine(
        self, source: Input, body: bytes, counts: dict[str, int] | None = None, label: str | None = None
    ) -> Examination:
        """`counts` are the encodings of the file's neighbours, and `label` is a charset from another file."""
        content_type = content_type_of(source, self._arguments)
        essence, charset = media_types.parse(content_type)
        if label and not charset:
            content_type = f"{essence or 'text/plain'}; charset={label}"
        return examine(body, content_type, self._hints, counts)

    def is_sure(self, found: Detection) -> bool:
        return bool(found.confidence >= self._arguments.min_confidence)

    def starts_as_binary(self, source: Input) -> bool:
        with source.open() as file:
            return self.examine(source, file.read(_START_BYTES)).detection.encoding is None

    def check_alone(self, source: Input) -> Checked | None:
        """`check`, with no help from other files."""
        body = source.read()
        return self.check(source, body, self.examine(source, body).detection)

    def check(self, source: Input, body: bytes, found: Detection) -> Checked | None:
        """Raises RefusedError, or returns None for a file that fails the filter or is binary in a folder."""
        arguments = self._arguments
        if not self.wanted.allows(body, found, content_type_of(source, arguments)):
            return None
        is_binary = found.encoding is None or formats.is_binary(source.relative, body)
        if source.in_folder and is_binary:
            return None
        encoding = found.encoding if found.method == "bom" else arguments.encoding or found.encoding
        if encoding is None:
            raise RefusedError("it is binary; if it is text after all, name its encoding with --from")
        body = without_idle_escapes(body, encoding)
        text = self.text(body, encoding)
        result = self.encoded(source, body, text)
        has_utf16_lines = _UTF16_LINE_END in body and ENCODINGS[encoding].keeps_ascii and not is_binary
        if has_utf16_lines and not (arguments.mend or arguments.encoding):
            raise RefusedError("it has lines of UTF-16, as PowerShell's >> appends them; use --mend")
        if result == body and encoding == found.encoding:
            return Checked(encoding, result, None)

        # `convert --force site/` is meant for unsure text, not for the databases, mail and UTF-8 in site/.
        is_forced_by_name = arguments.force and not source.in_folder
        why_binary = "it is binary" if is_binary else text_checks.control_character(text)
        # `convert -i --force *` names the pictures too, so binary data also needs --from.
        is_said_to_be_text = is_forced_by_name and arguments.encoding
        must_be_text = self._replaces_originals or source.in_folder
        if why_binary and must_be_text and not is_said_to_be_text:
            raise RefusedError(f"{why_binary}; if it is text, give its own path, with --from and --force")
        if self._is_utf8_already(body, found, encoding) and not is_forced_by_name:
            raise RefusedError(f"it is UTF-8 already, not {encoding}; {_IF_MEANT}")
        if not arguments.force and (doubt := self._doubt(body, found, encoding, text)):
            raise RefusedError(f"{doubt}, or use --force")
        harm = formats.harm(source.relative, body, text, result, encoding) if result != body else None
        if harm and self.writes_files and not is_forced_by_name:
            raise RefusedError(f"{harm}; {_IF_MEANT}")
        return Checked(encoding, result, harm)

    def text(self, body: bytes, encoding: str) -> str:
        body, arguments = without_idle_escapes(body, encoding), self._arguments
        return text_of(
            body, encoding, mend=arguments.mend, url=arguments.url, language=arguments.expect_language
        )

    def encoded(self, source: Input, body: bytes, text: str) -> bytes:
        """`text` in UTF-8, with its declaration updated and with a BOM where one is wanted."""
        if not body.startswith(codecs.BOM_UTF8):
            text = text.removeprefix("\ufeff")
        result = as_utf8(text, content_type_of(source, self._arguments))
        is_needless = source.in_folder and result.isascii()
        if self._arguments.bom and not is_needless and formats.takes_bom(source.relative, text):
            return codecs.BOM_UTF8 + result
        return kept_bom(body) + result

    def _is_utf8_already(self, body: bytes, found: Detection, encoding: str) -> bool:
        """A second `convert -i --from cp1251` would garble what the first one converted."""
        if encoding == "UTF-8" or body.isascii():
            return False
        is_surely_utf8 = found.encoding == "UTF-8" and self.is_sure(found)
        return is_surely_utf8 or (self._replaces_originals and is_utf8(body))

    def _doubt(self, body: bytes, found: Detection, encoding: str, text: str) -> str | None:
        """Why `text` may not be the file's true text."""
        is_named = self._arguments.encoding and found.method != "bom"
        if loss := text_checks.lost_text(body, encoding, text):
            return loss
        if is_named and not self._replaces_originals:
            return None
        if mixture := text_checks.other_encoding(body, encoding, text, is_mended=self._arguments.mend):
            return mixture
        if not (is_named or self.is_sure(found) or self._is_sure_once_mended(body, found, encoding, text)):
            return f"unsure of its encoding ({text_checks.why_unsure(body, found)}); name it with --from"
        return None

    def _is_sure_once_mended(self, body: bytes, found: Detection, encoding: str, text: str) -> bool:
        """Garbled lines lower a file's confidence, so this detects the lines that mending left alone."""
        if not (self._arguments.mend and ENCODINGS[encoding].keeps_ascii):
            return False
        lines = set(text.split("\n"))
        kept = b"\n".join(line for line in body.split(b"\n") if decode_as(line, encoding) in lines)
        rest = examine(kept, None, self._hints).detection
        if not (rest.encoding and self.is_sure(rest) and reads_alike(kept, rest.encoding, encoding)):
            return False
        others = found.candidates[1:_TOP_CANDIDATES]
        against = sum(chance for name, chance in others if name and self.text(body, name) != text)
        return bool(1 - against >= self._arguments.min_confidence)
