"""WACZ: a ZIP of WARC files, with an index of their records and a list of every file's hash."""

import contextlib
import hashlib
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from unbake._warc.archive import ARCHIVE_NAME, NotAnArchiveError
from unbake._warc.copy import Move
from unbake._warc.wacz_index import NewOffsets, rewrite_block, rewrite_blocks, rewrite_lines

_PACKAGE, _PACKAGE_DIGEST = "datapackage.json", "datapackage-digest.json"


def is_zip(path: Path) -> bool:
    """Checks the start. `zipfile` checks the end, where a WARC may hold a ZIP as a payload."""
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def parts_of(path: Path) -> Iterator[tuple[Path, str | None]]:
    """The file itself, or each WARC file of a WACZ with its name, unpacked to the same temporary path."""
    if not is_zip(path):
        yield path, None
        return
    with _opened(path) as package, tempfile.TemporaryDirectory(prefix="unbake-") as folder:
        members = [each for each in package.infolist() if ARCHIVE_NAME.search(each.filename)]
        if not members:
            raise NotAnArchiveError("a ZIP file that holds no WARC file")
        local = Path(folder, "archive")
        for member in members:
            with package.open(member) as source, local.open("wb") as target:
                shutil.copyfileobj(source, target)
            yield local, member.filename


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as package:
            yield package
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise NotAnArchiveError(f"a ZIP file that is cut or damaged: {error}") from error


class Repacking:
    """A WACZ whose WARC files are being corrected. Its index and hashes are updated to match."""

    def __init__(self, original: Path, scratch: Path) -> None:
        self._original = original
        self._scratch = scratch
        self._drafts: dict[str, Path] = {}
        self._new_offsets: dict[str, NewOffsets] = {}

    def note_moves(self, member: str, moves: list[Move]) -> None:
        """Call this once a WARC's draft is written. A WARC with no corrections keeps its old bytes."""
        if moves:
            self._new_offsets[PurePosixPath(member).name] = NewOffsets(moves, self._drafts[member])
        else:
            self._drafts.pop(member).unlink()

    def write(self, out: BinaryIO) -> None:
        if not self._new_offsets:
            with self._original.open("rb") as file:
                shutil.copyfileobj(file, out)
            return
        with _opened(self._original) as old, zipfile.ZipFile(out, "w") as new:
            self._draft_indexes(old)
            added = self._draft_package(old)
            for member in [*old.infolist(), *map(zipfile.ZipInfo, added)]:
                self._copy(member, old, new)

    def draft(self, member: str) -> Path:
        """The path is a hash, since a member's name could lead out of the folder."""
        self._drafts[member] = self._scratch / hashlib.sha256(member.encode()).hexdigest()
        return self._drafts[member]

    def _draft_indexes(self, old: zipfile.ZipFile) -> None:
        names = old.namelist()
        for name in names:
            if not name.startswith("indexes/") or not name.endswith((".cdx", ".cdxj", ".cdx.gz", ".cdxj.gz")):
                continue
            table = name.rpartition(".cdx")[0] + ".idx"
            with old.open(name) as source, self.draft(name).open("wb") as target:
                if not name.endswith(".gz"):
                    target.writelines(rewrite_lines(source, self._new_offsets))
                elif table in names:
                    new_table = rewrite_blocks(old.read(table), source, target, self._new_offsets)
                    self.draft(table).write_bytes(new_table)
                else:
                    target.write(rewrite_block(source.read(), self._new_offsets))

    def _draft_package(self, old: zipfile.ZipFile) -> list[str]:
        """Returns the names of new members."""
        if _PACKAGE not in old.namelist():
            return []
        package = json.loads(old.read(_PACKAGE))
        resources, added = package.setdefault("resources", []), []
        # A signature is not valid for the copy, so it moves to original/ with the list that it signed.
        if _PACKAGE_DIGEST in old.namelist() and "signedData" in json.loads(old.read(_PACKAGE_DIGEST)):
            for name in (_PACKAGE, _PACKAGE_DIGEST):
                added.append(f"original/{name}")
                self.draft(added[-1]).write_bytes(old.read(name))
                resources.append(
                    {"name": f"original-{name}", "path": added[-1], "hash": resources[0]["hash"]}
                )
        for resource in resources:
            if draft := self._drafts.get(resource.get("path")):
                resource.update(hash=_hash_of(draft, resource.get("hash", "")), bytes=draft.stat().st_size)
        self.draft(_PACKAGE).write_bytes(json.dumps(package, indent=2).encode())
        digest = {"path": _PACKAGE, "hash": _hash_of(self._drafts[_PACKAGE], "")}
        self.draft(_PACKAGE_DIGEST).write_bytes(json.dumps(digest, indent=2).encode())
        return added

    def _copy(self, member: zipfile.ZipInfo, old: zipfile.ZipFile, new: zipfile.ZipFile) -> None:
        draft = self._drafts.get(member.filename)
        entry = zipfile.ZipInfo(member.filename, member.date_time)
        entry.compress_type, entry.external_attr = member.compress_type, member.external_attr
        entry.file_size = draft.stat().st_size if draft else member.file_size  # which decides on ZIP64
        with draft.open("rb") if draft else old.open(member) as source, new.open(entry, "w") as target:
            shutil.copyfileobj(source, target)


def _hash_of(path: Path, old: str) -> str:
    algorithm = old.partition(":")[0] if ":" in old else "sha256"
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"
