"""No command loses a file, or shows one to more people."""

import os
import stat
import zipfile
from pathlib import Path

import fsspec
import pytest

from library.support import FRENCH, PNG, RUSSIAN, write
from library.warc.archives import page
from tests.harness.platforms import WINDOWS, not_on_windows, symlink
from unbake._atomic_write import drafting, remove_drafts

LEGACY = RUSSIAN.encode("cp1251")
# A command, an input's name and content, and the name of its output.
JOBS = {
    "convert": (["convert", "-o"], "a.txt", LEGACY, "a.txt"),
    "mirror": (["convert", "--mirror", "-o"], "a.png", PNG, "a.png"),
    "warc": (["warc", "-j1", "--corrected"], "a.warc", page("a"), "a.warc"),
}
RESULTS = (["warc", "-j1", "-o"], "a.warc", page("a"), "a.warc.jsonl")
each_job = pytest.mark.parametrize(("start", "name", "body", "result"), JOBS.values(), ids=JOBS)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@each_job
def test_another_file_is_replaced_only_by_force_and_a_rerun_is_harmless(command, start, name, body, result):
    write(f"in/{name}", body)
    other = write(f"out/{result}", b"other")
    refused = command(*start, "out", "in")
    assert (refused.code, other.read_bytes()) == (1, b"other") and "--force" in refused.err
    assert command(*start, "out", "in", "--force").code == 0 and other.read_bytes() != b"other"
    before = other.stat()
    assert command(*start, "out", "in").code == 0
    assert (other.stat().st_ino, os.listdir("out")) == (before.st_ino, [result])  # noqa: PTH208


@each_job
@pytest.mark.parametrize("way", ["subfolder", "link", "linked folder"])
def test_no_input_is_replaced_even_by_force(command, start, name, body, result, way):
    write(f"in/{name}", body)
    older = write(f"in/older/{name}", body + b"\r\n")
    if way == "link":
        Path("out").mkdir()
        symlink(Path("out", name), older.absolute())
    elif way == "linked folder":
        symlink("out", "in/older")
    assert command(*start, "in/older" if way == "subfolder" else "out", "in", "--force").code in (1, 2)
    assert older.read_bytes() == body + b"\r\n"


def test_a_named_file_is_not_replaced_through_its_own_folder(command):
    path = write("a.txt", LEGACY)
    assert "among the inputs" in command("convert", path, "-o", ".", "--force").err
    assert path.read_bytes() == LEGACY


@each_job
@pytest.mark.parametrize("kind", ["symbolic", "hard"])
def test_a_link_in_the_output_folder_is_not_written_through(command, start, name, body, result, kind):
    write(f"in/{name}", body)
    far = write("far", b"far")
    Path("out").mkdir()
    (symlink if kind == "symbolic" else Path.hardlink_to)(Path("out", result), far.absolute())
    assert [command(*start, "out", "in", *more).code for more in ([], ["--overwrite"])] == [1, 0]
    assert far.read_bytes() == b"far"


def test_a_copy_within_the_input_folder_is_not_read_again(command):
    write("in/a.warc", page("a"))
    assert [command("warc", "-j1", "in", "--corrected", "in/fixed").code for _ in range(2)] == [0, 0]
    assert list(Path("in/fixed").iterdir()) == [Path("in/fixed/a.warc")]


@not_on_windows("way to remove an open file")
def test_a_run_removes_only_its_own_drafts(tmp_path):
    with drafting(tmp_path, 0o600, "mine"), drafting(tmp_path, 0o600, "other") as other:
        remove_drafts(tmp_path, "mine")
        assert list(tmp_path.iterdir()) == [Path(other.name)]


def test_a_remote_file_is_replaced_only_by_force(command):
    store, arguments = fsspec.filesystem("memory"), ("warc", "-j1", "--corrected", "memory://kept")
    store.pipe("/kept/a.warc", b"other")
    path = write("a.warc", page("a"))
    assert (command(*arguments, path).code, store.cat("/kept/a.warc")) == (1, b"other")
    assert [command(*arguments, path, *more).code for more in (["--force"], [])] == [0, 0]
    assert command(*arguments, "memory://kept/a.warc", "--force").code == 2


@pytest.mark.parametrize(("start", "name", "body", "result"), [*JOBS.values(), RESULTS])
@not_on_windows("file modes")
def test_an_output_is_no_more_open_than_its_input(command, start, name, body, result):
    for folder in ("open", "private", "shut"):
        write(f"in/{folder}/{name}", body)
    Path("in/private", name).chmod(0o600)
    Path("in/shut").chmod(0o700)
    write(f"out/private/{result}", b"an earlier result")
    assert command(*start, "out", "in", "--force").code == 0
    modes = [mode(f"out/{folder}/{result}") for folder in ("open", "private", "shut")]
    assert (modes, mode("out/open"), mode("out/shut")) == ([0o644, 0o600, 0o600], 0o755, 0o700)


@not_on_windows("file modes")
def test_an_archive_in_a_private_zip_or_a_pipe_stays_private(command):
    with zipfile.ZipFile("a.wacz", "w") as package:
        package.writestr("archive/b.warc", page("a"))
    Path("a.wacz").chmod(0o600)
    chain = f"zip://archive/b.warc::{Path('a.wacz').absolute().as_uri()}"
    assert command("warc", "-j1", "a.wacz", chain, "-", "--corrected", "out", stdin=page("a")).code == 0
    assert [mode(path) for path in Path("out").iterdir()] == [0o600] * 3


@not_on_windows("file modes")
def test_another_group_gains_no_access(command, monkeypatch):
    write("in/a.txt", LEGACY).chmod(0o640)
    command("convert", "in", "-o", "same")
    monkeypatch.setattr(os, "getegid", lambda: 4321)
    command("convert", "in", "-o", "other")
    assert (mode("same/a.txt"), mode("other/a.txt")) == (0o640, 0o600)


def test_in_place_keeps_each_original_in_a_private_folder(command):
    folders = []
    for body in (LEGACY, RUSSIAN.encode("koi8-r")):
        path = write("in/a.txt", body)
        path.chmod(0o755)
        folders.append(
            Path(command("convert", "-i", "in").err.partition("originals are in ")[2].splitlines()[0])
        )
        assert path.read_bytes() == RUSSIAN.encode()
    first, second = (folder / str(path.resolve()).replace(":", "").lstrip("/") for folder in folders)
    assert (first.read_bytes(), second.read_bytes()) == (LEGACY, RUSSIAN.encode("koi8-r"))
    assert WINDOWS or (mode(folders[0]), mode(first)) == (0o700, 0o755)
    assert "0 converted" in command("convert", "-i", folders[0].parent.parent).err


def test_a_file_whose_original_cannot_be_kept_is_left(command):
    write(Path(os.environ["XDG_DATA_HOME"], "unbake"), b"a file, where a folder is needed")
    path = write("a.txt", LEGACY)
    assert "no backup can be kept" in command("convert", "-i", path).err and path.read_bytes() == LEGACY
    assert command("convert", "-i", "--no-backup", path) == (0, b"", "unbake: 1 converted\n")


def test_a_dry_run_shows_the_lines_that_mending_would_change(command):
    path = write("a.txt", f"{FRENCH}\r\nLe cafÃ© est fermÃ©.\r\n".encode())
    assert command("convert", "-n", "--mend", path).out.decode().splitlines()[1:] == [
        "a.txt:2: - Le cafÃ© est fermÃ©.",
        "a.txt:2: + Le café est fermé.",
    ]
