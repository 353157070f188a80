"""`unbake convert`."""

import argparse
import codecs
import contextlib
import errno
import os
import shutil
import sys
import uuid
from pathlib import Path

import unbake
from unbake._cli.inputs import STDIN, Input, find_inputs, hints_for, refuse_clashes, text_filter
from unbake._cli.outcome import Outcome, UsageError, reason
from unbake._detection.filters import TextFilter
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._text.relabel import as_utf8


class _RefusedError(Exception):
    pass


def run(arguments: argparse.Namespace, outcome: Outcome) -> None:
    wanted = text_filter(arguments)
    # Listed first, so that what we write into a folder is not read again.
    sources = list(dict.fromkeys(find_inputs(arguments.paths, outcome)))
    _check_usage(arguments, sources)
    converted = 0
    for source in sources:
        try:
            body = source.read()
            result = _convert(body, source, arguments, wanted)
            if result is None:
                continue
            converted += 1
            if arguments.output_dir:
                _write_copy(source, arguments.output_dir / source.relative, result)
            elif arguments.in_place and result != body:
                _replace(Path(source.name), result)
        except (OSError, _RefusedError) as error:
            outcome.fail(source.name, reason(error))
            continue
        if not (arguments.output_dir or arguments.in_place):
            sys.stdout.buffer.write(result)
    if wanted and not converted:
        outcome.exit_code = 1


def _check_usage(arguments: argparse.Namespace, sources: list[Input]) -> None:
    if arguments.mend and arguments.encoding:
        raise UsageError("--mend finds the encodings itself, so it cannot go with --from")
    if arguments.in_place and any(source.name == STDIN for source in sources):
        raise UsageError("--in-place needs files, not standard input")
    if arguments.output_dir:
        if os.path.isfile(arguments.output_dir):  # noqa: PTH113 (Path raises where it may not look)
            raise UsageError(f"--output-dir takes a folder, and {str(arguments.output_dir)!r} is a file")
        refuse_clashes(sources)
    elif not arguments.in_place and any(source.in_folder for source in sources):
        raise UsageError("a folder needs --output-dir or --in-place")


def _convert(body: bytes, source: Input, arguments: argparse.Namespace, wanted: TextFilter) -> bytes | None:
    """None for a file that is not meant: one that fails the filter, or binary in a folder."""
    hints = hints_for(source, arguments)
    found = unbake.detect(body, **hints)
    if not wanted.allows(body, found, hints["content_type"]) or (found.encoding is None and source.in_folder):
        return None
    encoding = found.encoding if found.method == "bom" else arguments.encoding or found.encoding
    if encoding is None:
        raise _RefusedError(
            "not converted: it is binary; if it is text after all, name its encoding with --from"
        )
    text = unbake.decode(body, **hints, mend=True) if arguments.mend else decode_as(body, encoding)
    if not arguments.force and (
        doubt := _loss(body, encoding, text) or _doubt(body, found, encoding, arguments)
    ):
        raise _RefusedError(f"not converted: {doubt}, or use --force")
    # A UTF-8 file has its BOM on purpose: spreadsheets need it.
    bom = codecs.BOM_UTF8 if encoding == "UTF-8" and body.startswith(codecs.BOM_UTF8) else b""
    return bom + as_utf8(text, hints["content_type"])


def _loss(body: bytes, encoding: str, text: str) -> str | None:
    written = "\ufffd".encode(ENCODINGS[encoding].codec, "ignore")
    lost = text.count("\ufffd") - (body.count(written) if written else 0)
    if lost > 0:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        places = "1 place" if lost == 1 else f"{lost} places"
        return f"bad {encoding} would be lost in {places}, first on line {line}; try --mend or --from"
    if encoding == "ISO-8859-8" and not text.isascii():
        return (
            "its Hebrew is stored in visual order, and would show backwards; if not, use --from ISO-8859-8-I"
        )
    return None


def _doubt(body: bytes, found: unbake.Detection, encoding: str, arguments: argparse.Namespace) -> str | None:
    is_sure = found.confidence >= arguments.min_confidence
    if is_sure and found.encoding == "UTF-8" != encoding and not body.isascii():
        # Else a second run with --from would garble what the first one converted.
        return f"it is UTF-8 already, not {encoding}; leave out --from"
    if arguments.encoding or is_sure:
        return None
    odds = ", ".join(f"{encoding} {confidence:.1%}" for encoding, confidence in found.candidates[:3])
    return f"unsure of its encoding ({odds}); name it with --from"


def _write_copy(source: Input, target: Path, content: bytes) -> None:
    if source.name != STDIN and target.exists() and target.samefile(source.name):
        raise _RefusedError("not converted: the output would replace it; use --in-place for that")
    target.parent.mkdir(parents=True, exist_ok=True)
    _replace(target, content)


def _replace(path: Path, content: bytes) -> None:
    """Readers, and the disk after a crash, have the old file or the new one, never a part."""
    path = path.resolve()
    is_there = path.exists()
    if is_there and not path.is_file():
        raise _RefusedError("not converted: only a regular file can be replaced")
    if is_there and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = path.with_name(f".unbake-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if is_there:
                _copy_permissions(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(original: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):  # only root may give a file away
            os.chown(copy, original.stat().st_uid, original.stat().st_gid)
    shutil.copymode(original, copy)
