import gzip
import io
import os
import random
import subprocess
import threading
import zipfile
import zlib
from pathlib import Path

import brotli
import fsspec
import pytest
from warcio.archiveiterator import ArchiveIterator

from library.support import (
    CHINESE,
    PAGES,
    ROOT,
    RUSSIAN,
    UNBAKE,
    arc_header,
    arc_record,
    chunked,
    html,
    http,
    pack,
    run_process,
    sample,
    sample_records,
    warc_record,
)
from library.warc.archives import BODY, FORMS, archive, names, page, raw_record
from tests.harness.platforms import WINDOWS
from tests.harness.terminal import Terminal
from unbake._warc import responses
from unbake.integrations import warc


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["warc", "arc"])
def test_every_sample_page(command, kind, form):
    arcs = [
        arc_header(),
        *(arc_record(f"http://example.org/{p['file']}", http(sample(p["file"]))) for p in PAGES),
    ]
    result = command("warc", "--text", archive(sample_records() if kind == "warc" else arcs, form))
    assert (result.code, result.err, names(result)) == (0, "", [each["file"] for each in PAGES])
    assert all(each["text"] in row["text"] for each, row in zip(PAGES, result.rows, strict=True))


def test_a_line(command):
    first = warc_record("http://example.org/a", b"GET /a HTTP/1.1\r\n\r\n", "request")
    path = archive([first, second := page("a", http(BODY, "text/html; charset=latin1"))])
    fields = next(ArchiveIterator(io.BytesIO(second))).rec_headers
    assert command("warc", path).rows == [
        {
            "url": "http://example.org/a",
            "encoding": "KOI8-R",
            "declared": "windows-1252",
            "language": "ru",
            "confidence": pytest.approx(1, abs=0.01),
            "method": "sequence",
            "status": 200,
            "content_type": "text/html; charset=latin1",
            "truncated": False,
            "file": "a.warc.gz",
            "offset": len(gzip.compress(first, 1)),
            "date": fields["WARC-Date"],
            "record_id": fields["WARC-Record-ID"],
            "payload_digest": fields["WARC-Payload-Digest"],
        }
    ]


def test_only_text_responses_are_listed(command):
    records = [
        page("image", http(b"\x89PNG\r\n\x1a\n" + bytes(99), "image/png")),
        page("false", http(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(400))),
        page("empty", http(b"", status="304 Not Modified")),
        warc_record("dns:example.org", b"20010203040506\nexample.org. 60 IN A 192.0.2.1"),
        page("untyped", http(BODY, None)),
        page("json", http(b"{}", "application/json")),
    ]
    assert names(command("warc", archive(records))) == ["untyped", "json"]


@pytest.mark.parametrize(
    ("payload", "headers"),
    [
        (chunked(BODY), ["Transfer-Encoding: Chunked"]),
        (chunked(gzip.compress(BODY)), ["transfer-encoding: chunked", "content-encoding: GZIP"]),
        (zlib.compress(BODY), ["Content-Encoding: deflate"]),
        (brotli.compress(gzip.compress(BODY)), ["Content-Encoding: gzip, br"]),
        (
            b"\x28\xb5\x2f\xfd\0\0" + (len(BODY) << 3 | 1).to_bytes(3, "little") + BODY,
            ["Content-Encoding: zstd"],
        ),
        (BODY, ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
        (BODY, ["Content-Encoding: none"]),
    ],
    ids=["chunked", "both", "deflate", "two", "zstd", "undone-already", "junk"],
)
def test_codings_are_undone(command, payload, headers):
    result = command("warc", "--text", archive([page("a", http(payload, "text/html", *headers))]))
    assert (result.code, [row["text"] for row in result.rows]) == (0, [html(RUSSIAN)])


def test_a_body_past_the_limit_is_cut_and_says_so(command, monkeypatch):
    monkeypatch.setattr(responses, "MAX_BODY_BYTES", 1000)
    records = [
        page("a", http(BODY * 99)),
        page("b", http(gzip.compress(BODY * 99), "text/html", "Content-Encoding: gzip")),
    ]
    rows = command("warc", "--text", archive(records)).rows
    assert [(len(row["text"]), row["truncated"]) for row in rows] == [(1000, True)] * 2


def with_length(record, change):
    length = len(http(BODY))
    return record.replace(b"Content-Length: %d" % length, b"Content-Length: %d" % (length + change))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "broken",
    [
        with_length(page("b"), -20),
        with_length(page("b"), 200),
        with_length(page("b"), 10**12),
        page("b")[:-60],
        page("b").replace(b"Content-Length", b"Length"),
        b"this is no record\r\n",
        page("b", http(random.Random(0).randbytes(300), "text/html", "Content-Encoding: gzip")),
    ],
    ids=["short", "long", "huge", "cut", "no-length", "junk", "coding"],
)
def test_a_broken_record_is_reported_and_the_rest_are_read(command, broken, form):
    result = command("warc", archive([page("a"), broken, page("c"), page("d")], form))
    assert (result.code, names(result)) == (1, ["a", "c", "d"])
    assert (
        result.err.startswith("unbake: a.warc.gz: broken record at offset ") and result.err.count("\n") == 1
    )


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("damage", [slice(0, 2), slice(30, 60), slice(-8, -4), slice(-40, None)], ids=str)
def test_a_corrupt_gzip_member_costs_only_its_record(command, place, damage):
    members = [bytearray(gzip.compress(page(name))) for name in "abc"]
    members[place][damage] = b"" if damage.stop is None else bytes(len(members[place][damage]))
    result = command("warc", archive(members, "plain"))
    assert (result.code, names(result)) == (1, [name for name in "abc" if name != "abc"[place]])
    assert f"offset {sum(map(len, members[:place]))}: " in result.err


def test_a_cut_file_that_was_gzipped_whole_gives_what_it_has(command):
    result = command("warc", "-", stdin=pack(sample_records(), "whole")[:-300])
    assert (result.code, names(result)) == (1, [each["file"] for each in PAGES[:-1]])


def test_bad_inputs_do_not_stop_the_rest_and_get_no_result(command):
    Path("notes.txt").write_text("no archive\n")
    archive([], name="empty.warc")
    result = command("warc", "-j1", "gone.warc", "notes.txt", "empty.warc", archive([page("a")]), "-o", "out")
    assert (
        result.code == 1 and "gone.warc: No such file" in result.err and "notes.txt: not a WARC" in result.err
    )
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.warc.gz.jsonl", "empty.warc.jsonl"]


def test_a_zstd_archive_in_a_folder_is_reported(command):
    archive([page("a")], name="crawl/a.warc.gz")
    archive([b"\x28\xb5\x2f\xfd\0\0", page("b")], "plain", "crawl/b.WARC.zst")
    result = command("warc", "-j1", "crawl")
    assert (result.code, names(result)) == (1, ["a"]) and "b.WARC.zst: zstd archives" in result.err


def test_a_crawl_through_the_proxy_is_counted_as_the_server_sent_it(command):
    def proxied(body, charset, original, *more):
        trace = f"Unbake-Original-Content-Type: {original}"
        return page("a", http(body, f"text/html; charset={charset}", trace, *more))

    text = html(RUSSIAN)
    decision = 'Unbake-Decision: encoding="KOI8-R", confidence=1.0, declared="KOI8-R"'
    records = [
        proxied(BODY, "KOI8-R", "text/html"),
        proxied(BODY, "KOI8-R", ""),
        proxied(BODY, "KOI8-R", "text/html; charset=utf-8"),
        proxied(
            text.encode(), "UTF-8", "text/html; charset=koi8-r", decision, "Vary: Accept, Sec-Fetch-Dest"
        ),
    ]
    (row,) = command("warc", "--summary", archive(records)).rows
    assert (row["undeclared"], row["mislabelled"], row["encodings"]) == (2, 1, {"KOI8-R": 4})
    lines = command("warc", "--text", "a.warc.gz").rows
    assert [(each["declared"], each["text"]) for each in lines] == [
        (label, text) for label in (None, None, "UTF-8", "UTF-8")
    ]


def test_summary_and_filter(command):
    records = [
        page("a"),
        page("b", http(BODY, "text/html; charset=utf-8")),
        warc_record("https://Example.NET/", http(html(CHINESE).encode("gbk"), "text/html; charset=gb2312")),
    ]
    paths = archive(records), archive([page("c")], name="b.warc.gz")
    counts = {"responses": 3, "undeclared": 2, "mislabelled": 1, "unsure": 0}
    chinese, russian = command("warc", "--summary", *paths).rows
    assert russian == {"site": "example.org:80", **counts, "encodings": {"KOI8-R": 3}, "languages": {"ru": 3}}
    assert (chinese["site"], chinese["mislabelled"]) == ("example.net:443", 0)
    assert [row["encoding"] for row in command("warc", "--language", "zh", *paths).rows] == ["GBK"]


@pytest.mark.parametrize(
    "interim", ["100 Continue", "103 Early Hints\r\nLink: </a.css>\r\nContent-Type: a/b"]
)
def test_an_interim_response_is_passed_over(command, interim):
    start = f"HTTP/1.1 {interim}\r\n\r\n".encode() * 2
    path = archive([raw_record("http://example.org/a", start + http(BODY))])
    (row,) = command("warc", "--text", path, "--corrected", "fixed").rows
    assert (row["status"], row["text"], row["corrected"]) == (200, html(RUSSIAN), True)
    assert start + http(BODY, "text/html; charset=KOI8-R") in gzip.decompress(
        Path("fixed", path).read_bytes()
    )


@pytest.mark.parametrize(
    ("payload", "header", "body", "truncated"),
    [
        (chunked(BODY)[:-2] + b"Server-Timing: 3\r\n\r\n", "Transfer-Encoding: chunked", BODY, False),
        (chunked(BODY).replace(b"32\r\n", b"32 ;a=b\n"), "Transfer-Encoding: chunked", BODY, False),
        (chunked(BODY)[:-5], "Transfer-Encoding: chunked", BODY, True),
        (chunked(BODY)[: 56 * 3 + 1], "Transfer-Encoding: chunked", BODY[:150], True),
        (chunked(BODY)[: 56 * 2 + 44], "Transfer-Encoding: chunked", BODY[:140], True),
        (BODY, f"Content-Length: {len(BODY)}", BODY, False),
        (BODY[:-9], f"content-length : {len(BODY)}", BODY[:-9], True),
        (BODY, "Content-Length: many", BODY, False),
        (BODY, "Content-Length: " + "9" * 5000, BODY, True),
    ],
    ids=["trailer", "extension", "no-end", "cut-size", "cut-data", "whole", "short", "word", "huge"],
)
def test_framing(command, payload, header, body, truncated):
    (row,) = command("warc", "--text", archive([page("a", http(payload, "text/html", header))])).rows
    assert (row["text"], row["truncated"]) == (body.decode("koi8-r"), truncated)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\r\n"])
def test_heads_as_other_writers_spell_them(command, line_end):
    block = http(BODY, "text/html;\r\n\tcharset=latin1", "Server: \xe9").replace(b"\r\n", line_end)
    head = "WARC/1.0\nwarc-type:Response\nWARC-Target-URI: <http://example.org/я я>\n"
    head += f"content-length: {len(block)}\n\n"
    path = archive([head.encode().replace(b"\n", line_end) + block + line_end * 2] * 2, "plain")
    rows = command("warc", path, "--corrected", "fixed").rows
    assert [(row["url"], row["declared"]) for row in rows] == [
        ("http://example.org/я%20я", "windows-1252")
    ] * 2
    assert [row["declared"] for row in command("warc", "fixed").rows] == ["KOI8-R"] * 2


def test_resources_are_listed_but_not_the_crawlers_own(command):
    urls = ("ftp://example.org/a", "file:///b", "metadata://gnu.org/wget.log", "urn:pageinfo:http://a/")
    records = [raw_record(url, BODY, "resource", Content_Type="text/html") for url in urls]
    rows = command("warc", "--text", archive(records)).rows
    assert [(row["url"], row["status"], row["text"]) for row in rows] == [
        (url, None, html(RUSSIAN)) for url in urls[:2]
    ]


def test_visible_text(command):
    marked = html(f"{RUSSIAN}<script>x()</script> &lt;3").encode("koi8-r")
    records = [page("a", http(marked)), page("b", http(marked, None)), page("c", http(marked, "text/plain"))]
    seen = [row["visible_text"] for row in command("warc", "--visible-text", archive(records)).rows]
    assert seen == [f"News {RUSSIAN} <3"] * 2 + [marked.decode("koi8-r")]
    assert command("warc", "--visible-text", "--summary", "a.warc.gz").code == 2


def test_the_iterator_gives_the_commands_records(command):
    path = archive([page("a"), b"junk\r\n", *sample_records()])
    with pytest.warns(UserWarning, match="a.warc.gz: broken record at offset"):
        captures = list(warc.read(path))
    lines = [each.as_dict() | {"text": each.text} for each in captures]
    assert lines == command("warc", "--text", path).rows
    assert (captures[0].body, captures[0].detection.language) == (BODY, "ru")
    messages = []
    assert len(list(warc.read(f"file://{path.absolute()}", on_damage=messages.append))) == len(captures)
    assert len(messages) == 1
    with pytest.raises(ValueError, match="not a WARC"):
        next(warc.read(ROOT / "LICENSE"))


def test_chained_urls(command, origin):
    with zipfile.ZipFile("all.zip", "w") as package:
        for name in "ab":
            package.writestr(f"{name}.warc.gz", pack([page(name)], "members"))
    holder = Path("all.zip").absolute().as_uri()
    remote = origin.add("/chained.warc", page("c"), "application/warc")
    assert names(command("warc", f"zip://b.warc.gz::{holder}", f"simplecache::{remote}")) == ["b", "c"]
    assert command("warc", "-j1", f"zip://*.gz::{holder}", f"simplecache::{remote}", "-o", "out").code == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "a.warc.gz.jsonl",
        "b.warc.gz.jsonl",
        "chained.warc.jsonl",
    ]
    assert command("warc", f"zip://gone.warc::{holder}").code == 1


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_many_processes_give_what_one_gives(tmp_path, form):
    """With an archive inside the archive and a broken record, to mislead the search for record starts."""
    noise = random.Random(0)
    inner = [page("inner", http(noise.randbytes(40_000), "image/png")) + page("inner") for _ in range(20)]
    records = [*sample_records(), page("nested", http(pack(inner, form), "application/warc")), b"junk\r\n"]
    for number in range(20):
        records += [page(number), page("image", http(noise.randbytes(40_000), "image/png"))]
    path = archive(records, form, tmp_path / "a.warc")
    one, many = (run_process("warc", path, "-j", jobs, "--corrected", tmp_path / jobs) for jobs in "13")
    assert one == many and len(one.rows) == len(PAGES) + 20 and one.err.count("\n") == 1
    assert (tmp_path / "1/a.warc").read_bytes() == (tmp_path / "3/a.warc").read_bytes()


def test_a_rerun_skips_what_is_finished(command):
    for name in ("a.warc.gz", "old/a.warc.gz", "b.warc", "c.warc"):
        Path("crawl").mkdir(exist_ok=True)
        archive([page("x")], name=f"crawl/{name}")
    assert command("warc", "-j2", "crawl", "-o", "out [1]") == (0, b"", "")
    assert (
        Path("out [1]/old/a.warc.gz.jsonl").read_bytes() == command("warc", Path("crawl/old/a.warc.gz")).out
    )
    Path("out [1]/b.warc.jsonl").write_text("kept")
    Path("out [1]/c.warc.jsonl").unlink()
    assert "skipped 3 of 4" in command("warc", "crawl", "-o", "out [1]").err
    assert Path("out [1]/b.warc.jsonl").read_text() == "kept"
    assert len(list(Path("out [1]").iterdir())) == 4


def test_fsspec_urls(command, origin):
    store = fsspec.filesystem("memory")
    store.pipe({f"/crawl/{name}.warc.gz": pack([page(name)], "members") for name in "ab"})
    remote = origin.add("/c.warc.gz", pack([page("c")], "members"), "application/warc")
    assert names(command("warc", "memory://crawl/*.gz", remote)) == ["a", "b", "c"]
    assert command("warc", "-j1", remote, "-o", "memory://results").code == 0
    assert store.find("/results") == ["/results/c.warc.gz.jsonl"]
    assert "No such file" in command("warc", f"{origin.url}/gone.warc").err
    assert "Protocol not known" in command("warc", "wat://a.warc").err


@pytest.mark.parametrize("ending", ["terminate", "kill"])
@pytest.mark.slow
def test_workers_end_with_the_command(origin, tmp_path, ending):
    downloading, over = threading.Semaphore(0), threading.Event()

    def stalling():
        yield b"WARC"
        downloading.release()
        over.wait(120)

    urls = [origin.add(f"/stalled{number}.warc", stalling, "application/warc") for number in range(4)]
    command = [*UNBAKE, "warc", "-j2", "-o", tmp_path / "out", *urls]
    with subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(tmp_path)}, stderr=subprocess.PIPE
    ) as run:
        try:
            assert downloading.acquire(timeout=60) and downloading.acquire(timeout=60)
            getattr(run, ending)()
            _, err = run.communicate(timeout=60)  # the workers hold the pipe open while they live
        finally:
            over.set()
    if ending == "terminate" and not WINDOWS:  # There, both end a process outright.
        assert (run.returncode, err, list(tmp_path.rglob("*"))) == (143, b"", [tmp_path / "out"])
    assert not list(tmp_path.rglob("*.jsonl"))


def test_progress_shows_on_a_terminal(tmp_path):
    path = archive(sample_records(), name=tmp_path / "a.warc.gz")
    with Terminal() as terminal:
        subprocess.run([*UNBAKE, "warc", path], stdout=subprocess.DEVNULL, stderr=terminal.device, check=True)
    assert "100%" in terminal.text
