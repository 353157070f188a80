import csv
import gzip
import io
import os
import tracemalloc
from xml.etree import ElementTree

import pytest

import unbake
from library.support import FRENCH, PAGES, PNG, RUSSIAN, SAMPLES, sample


def test_every_sample_page_by_path_and_by_pipe():
    for page in PAGES:
        body = sample(page["file"])
        reader, writer = os.pipe()
        os.write(writer, body)
        os.close(writer)
        for source in (SAMPLES / page["file"], reader):
            with unbake.open(source, newline="") as file:
                assert file.read() == unbake.decode(body), page["file"]
            assert file.closed


@pytest.mark.parametrize("codec", ["cp1251", "utf-8-sig", "utf-16", "utf-16-be", "shift_jis", "iso2022_jp"])
def test_it_reads_like_the_built_in(tmp_path, codec):
    path = tmp_path / "a.csv"
    path.write_bytes(f'id,note\r\n1,"{RUSSIAN}\r\n{RUSSIAN}"\r\n'.encode(codec))
    with unbake.open(str(path), newline="") as file:
        assert list(csv.DictReader(file)) == [{"id": "1", "note": f"{RUSSIAN}\r\n{RUSSIAN}"}]
    with unbake.open(path) as ours, path.open(encoding=codec) as theirs:
        assert (ours.readline(), ours.name, ours.mode) == (theirs.readline(), theirs.name, theirs.mode)
        place, rest = ours.tell(), theirs.read()
        assert ours.read() == rest
        ours.seek(place)
        assert ours.read() == rest and ours.detection.language == "ru"


def test_the_last_line_of_a_long_file_decides_in_bounded_memory(tmp_path):
    path = tmp_path / "a.log"
    path.write_bytes((b"nothing to see " * 200 + b"\n") * 6000 + RUSSIAN.encode("koi8-r"))
    tracemalloc.start()
    with unbake.open(path) as file:
        assert max(file) == RUSSIAN
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_a_binary_file_object_hints_and_errors():
    with unbake.open(gzip.open(io.BytesIO(gzip.compress(b"\xe4\xe5\xf2"))), language="el") as file:
        assert file.read() == "δες"
    damaged = RUSSIAN.encode() + b"\xff."
    assert unbake.open(io.BytesIO(damaged)).read() == f"{RUSSIAN}\ufffd."
    with pytest.raises(UnicodeDecodeError):
        unbake.open(io.BytesIO(damaged), errors="strict").read()


def test_it_never_writes_and_hides_no_built_in(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("kept")
    with pytest.raises(ValueError, match="only reads"):
        unbake.open(path, "w")
    names = {}
    exec("from unbake import *", names)
    assert path.read_text() == "kept" and "open" not in names and "to_utf8" in names


def test_to_utf8_makes_the_declaration_true():
    feed = f'<?xml version="1.0" encoding="windows-1251"?><a>{RUSSIAN}</a>'
    for codec in ("cp1251", "koi8-r", "utf-16", "utf-8-sig"):
        assert ElementTree.fromstring(unbake.to_utf8(feed.encode(codec))).text == RUSSIAN
    assert unbake.to_utf8(b"\xe4\xe5\xf2", url="http://example.gr/") == "δες".encode()
    mixed = f"{FRENCH}\n".encode() + FRENCH.encode("cp1252")
    assert unbake.to_utf8(mixed, mend=True) == f"{FRENCH}\n{FRENCH}".encode()
    with pytest.raises(ValueError, match="binary"):
        unbake.to_utf8(PNG)
