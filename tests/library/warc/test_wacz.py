import gzip
import hashlib
import io
import json
import zipfile
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from library.support import http, pack, sample
from library.warc.archives import BODY, names, raw_record

BODIES = {"a": BODY, "b": b"plain", "c": sample("euc-tw.html"), "d": BODY, "e": b"plain"}
WARC = "archive/data.warc.gz"


def sha256(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def wacz(bodies=BODIES, *, in_blocks=True, **extra):
    warc, lines = b"", []
    for name, body in bodies.items():
        member = pack([raw_record(url := f"http://example.org/{name}", http(body))], "members")
        entry = {"url": url, "offset": str(len(warc)), "length": str(len(member)), "filename": "data.warc.gz"}
        lines.append(
            f"org,example)/{name} 2001 {json.dumps(entry | {'recordDigest': sha256(member)})}\n".encode()
        )
        warc += member
    files = {
        WARC: warc,
        "archive/more.warc": raw_record("http://example.org/z", http(b"z")),
        "pages/pages.jsonl": b"{}",
    }
    if in_blocks:
        index, table = b"", b'!meta 0 {"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"}\n'
        for start in range(0, len(lines), 2):
            block = gzip.compress(b"".join(lines[start : start + 2]))
            place = json.dumps({"offset": len(index), "length": len(block), "digest": sha256(block)})
            table += b"%b %b\n" % (lines[start].partition(b" {")[0], place.encode())
            index += block
        files |= {"indexes/index.cdx.gz": index, "indexes/index.idx": table}
    else:
        files["indexes/index.cdx"] = b"".join(lines)
    resources = [{"path": path, "hash": sha256(data), "bytes": len(data)} for path, data in files.items()]
    files["datapackage.json"] = listing = json.dumps({"title": "Trains", "resources": resources}).encode()
    files["datapackage-digest.json"] = json.dumps(
        {"path": "datapackage.json", "hash": sha256(listing), **extra}
    )
    with zipfile.ZipFile("a.wacz", "w") as package:
        for path, data in files.items():
            package.writestr(path, data)
    return Path("a.wacz")


def members(path):
    with zipfile.ZipFile(path) as package:
        assert package.getinfo(WARC).compress_type == zipfile.ZIP_STORED
        return {name: package.read(name) for name in package.namelist()}


def index_of(files):
    if not (index := files.get("indexes/index.cdx")):
        index = b""
        for line in files["indexes/index.idx"].splitlines()[1:]:
            place = json.loads(line.split(b" ", 2)[2])
            block = files["indexes/index.cdx.gz"][place["offset"] :][: place["length"]]
            assert sha256(block) == place["digest"]
            index += gzip.decompress(block)
    return [json.loads(line.split(b" ", 2)[2]) for line in index.splitlines()]


def test_lines_name_their_member(command):
    wacz()
    result = command("warc", ".")
    assert (result.code, names(result)) == (0, [*BODIES, "z"])
    assert [row["member"] for row in result.rows[-2:]] == [WARC, "archive/more.warc"]


@pytest.mark.parametrize("in_blocks", [True, False])
def test_the_copy_is_a_wacz_whose_index_and_hashes_hold(command, in_blocks):
    assert command("warc", wacz(in_blocks=in_blocks), "--corrected", "fixed").code == 0
    old, new = members("a.wacz"), members("fixed/a.wacz")
    assert list(old) == list(new) and old["archive/more.warc"] == new["archive/more.warc"]
    assert json.loads(new["datapackage-digest.json"])["hash"] == sha256(new["datapackage.json"])
    for each in json.loads(new["datapackage.json"])["resources"]:
        assert (each["hash"], each["bytes"]) == (sha256(new[each["path"]]), len(new[each["path"]]))
    charsets = {}
    for entry in index_of(new):
        member = new[WARC][int(entry["offset"]) :][: int(entry["length"])]
        record = next(ArchiveIterator(io.BytesIO(gzip.decompress(member))))
        assert (record.rec_headers["WARC-Target-URI"], sha256(member)) == (
            entry["url"],
            entry["recordDigest"],
        )
        charsets[entry["url"].rpartition("/")[2]] = record.http_headers["Content-Type"].partition("=")[2]
    assert charsets == {"a": "KOI8-R", "b": "", "c": "UTF-8", "c#unbake-original": "", "d": "KOI8-R", "e": ""}


def test_a_signature_stays_if_nothing_changes_and_else_is_set_aside(command):
    command("warc", path := wacz({"a": b"plain"}, signedData={"signature": "x"}), "--corrected", "same")
    assert Path("same/a.wacz").read_bytes() == path.read_bytes()
    command("warc", wacz(signedData={"signature": "x"}), "--corrected", "fixed")
    old, new = members("a.wacz"), members("fixed/a.wacz")
    assert b"signedData" not in new["datapackage-digest.json"]
    assert all(
        new[f"original/{name}"] == old[name] for name in ("datapackage.json", "datapackage-digest.json")
    )


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-99], lambda data: data.replace(b"plain", b"Plain").replace(b"\nz", b"\nZ")]
)
def test_a_damaged_zip_is_named_and_gets_no_copy(command, spoil):
    path = wacz()
    path.write_bytes(spoil(path.read_bytes()))
    result = command("warc", path, "--corrected", "fixed")
    assert result.code == 1 and "a.wacz: a ZIP file that is cut or damaged" in result.err
    assert not list(Path("fixed").iterdir())
