"""Replacing a file in place: its original is kept, and nobody else may be writing to it."""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import platformdirs

from unbake._atomic_write import replacing
from unbake._convert.document import RefusedError

if sys.platform == "linux":
    import fcntl


def backups_folder() -> Path:
    return platformdirs.user_data_path("unbake", appauthor=False) / "originals"


class Backups:
    """One run's originals. Each lies under its full path, in a folder that only the user can open."""

    def __init__(self) -> None:
        self.folder: Path | None = None

    def keep(self, real_path: str, body: bytes, stamp: "Stamp") -> None:
        try:
            if self.folder is None:
                for folder in (backups_folder().parent, backups_folder()):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                self.folder = Path(tempfile.mkdtemp("", time.strftime("%Y-%m-%d-%H%M%S-"), backups_folder()))
            drive, path = os.path.splitdrive(real_path)
            backup = self.folder / drive.strip(":\\?") / path.lstrip(os.sep)
            backup.parent.mkdir(parents=True, exist_ok=True)
            with replacing(backup, 0o600) as file:
                file.write(body)
            os.utime(backup, ns=(stamp.modified_ns, stamp.modified_ns))
        except OSError as error:
            raise RefusedError(
                f"no backup can be kept in {backups_folder()} ({error.strerror}); see --no-backup"
            ) from error


class Stamp(NamedTuple):
    """What changes when someone writes to a file."""

    inode: int
    size: int
    modified_ns: int
    mode: int


def stamp(name: str) -> Stamp:
    status = Path(name).stat()
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode)


def check_unchanged(name: str, before: Stamp) -> None:
    if stamp(name) != before:
        raise RefusedError("it changed while it was being converted")
    if _is_open_for_writing(name):
        raise RefusedError("a program has it open for writing, and what that writes next would be lost")


def _is_open_for_writing(name: str) -> bool:
    """Linux refuses a read lease on such a file: see fcntl(2)."""
    if sys.platform != "linux":
        return False
    descriptor = os.open(name, os.O_RDONLY)
    try:
        # We get a signal if a writer comes during the lease. The default, SIGIO, would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        # Network file systems give this answer for every file.
        return _grants_leases(Path(os.path.realpath(name)).parent)
    except OSError:
        pass
    finally:
        os.close(descriptor)
    return False


def _grants_leases(folder: Path) -> bool:
    assert sys.platform == "linux"
    try:
        descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except OSError:
        return False
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True
