"""Replacing a file in place: its original is kept, and nobody else may be writing to it."""

import contextlib
import operator
import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import BinaryIO

import platformdirs

from unbake._atomic_write import replacing
from unbake._command.report import RefusedError, Report

if sys.platform == "linux":
    import fcntl


def backups_folder() -> Path:
    return platformdirs.user_data_path("unbake", appauthor=False) / "originals"


class Backups:
    """One run's originals. Each lies under its full path, in a folder that only the user can open."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._folder: Path | None = None

    def keep(self, real_path: str, body: bytes, status: os.stat_result) -> None:
        try:
            if self._folder is None:
                for folder in (backups_folder().parent, backups_folder()):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                self._folder = Path(tempfile.mkdtemp("", time.strftime("%Y-%m-%d-%H%M%S-"), backups_folder()))
                self._report.tell(None, f"the originals are in {self._folder}")
            drive, path = os.path.splitdrive(real_path)
            backup = self._folder / drive.strip(":\\?") / path.lstrip(os.sep)
            backup.parent.mkdir(parents=True, exist_ok=True)
            with replacing(backup, 0o600) as file:
                file.write(body)
            backup.chmod(status.st_mode & 0o777)  # Not setuid, since the backup may have another owner.
            os.utime(backup, ns=(status.st_mtime_ns, status.st_mtime_ns))
        except OSError as error:
            raise RefusedError(
                f"no backup can be kept in {backups_folder()} ({error.strerror}); see --no-backup"
            ) from error


def check_unchanged(name: str, before: os.stat_result) -> None:
    fields = operator.attrgetter("st_ino", "st_size", "st_mtime_ns", "st_mode")
    if fields(Path(name).stat()) != fields(before):
        raise RefusedError("it changed while it was being converted")
    if sys.platform == "linux" and _is_open_for_writing(name):
        raise RefusedError("a program has it open for writing, and what that writes next would be lost")


def _is_open_for_writing(name: str) -> bool:
    """Linux refuses a read lease on such a file: see fcntl(2). Network file systems refuse every lease."""
    with contextlib.suppress(OSError), Path(name).open("rb") as file:
        if _is_lease_refused(file):
            with tempfile.TemporaryFile(dir=Path(os.path.realpath(name)).parent) as new:
                return not _is_lease_refused(new, to_write=True)
    return False


def _is_lease_refused(file: BinaryIO, *, to_write: bool = False) -> bool:
    assert sys.platform == "linux"
    # We get a signal if a writer comes during the lease. The default, SIGIO, would end this process.
    fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
    try:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK if to_write else fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    return False
