import gzip
import hashlib
import io
import random
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from library.support import PAGES, RUSSIAN, arc_header, arc_record, chunked, http, pack, sample, warc_record
from library.warc.archives import BODY, FORMS, archive, digest_of, names, page, raw_record, revisit
from unbake._encodings.decoders import decode_as
from unbake._warc.archive import Archive
from unbake._warc.scan import Options, Scan

URL = "http://example.org/a"
RARE = sample("euc-tw.html")  # which no browser decodes
RARE_IN_UTF8 = decode_as(RARE, "EUC-TW").encode()


def read_back(path):
    """Each response's charset and body, by another reader, which checks the digests."""
    found = {}
    with path.open("rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            body = record.content_stream().read()
            assert record.format == "arc" or record.digest_checker.passed
            if record.rec_type == "response":
                url = record.rec_headers.get("WARC-Target-URI") or record.rec_headers.get("uri")
                found[url.rpartition("/")[2]] = (
                    record.http_headers["Content-Type"].partition("charset=")[2],
                    body,
                )
    return found


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["warc", "arc"])
def test_the_corrected_copy_declares_every_page_rightly(command, kind, form):
    make, records = (warc_record, []) if kind == "warc" else (arc_record, [arc_header()])
    headers = ("Transfer-Encoding: chunked", "Content-Encoding: gzip")
    for each in PAGES:
        block = http(chunked(gzip.compress(sample(each["file"]))), "text/html", *headers)
        records.append(make(f"http://example.org/{each['file']}", block))
    assert command("warc", archive(records, form), "--corrected", "fixed").code == 0

    copy = read_back(Path("fixed/a.warc.gz"))
    for each in PAGES:
        charset, body = copy[each["file"]]
        assert charset or each["file"].endswith("bom.html")
        assert each["text"] in decode_as(body, charset or each["encoding"])
        is_transcoded = each["encoding"] in ("HZ-GB-2312", "ISO-2022-CN", "ISO-2022-KR", "EUC-TW", "IBM855")
        assert charset == "UTF-8" if is_transcoded else body == sample(each["file"])
    assert not any(row["corrected"] for row in command("warc", "fixed", "--corrected", "again").rows)


def test_the_corrected_copy_keeps_all_else_byte_for_byte(command):
    records = [
        warc_record("http://example.org/a", b"GET /a HTTP/1.1\r\n\r\n", "request"),
        page("true", http(BODY, "text/html; charset=koi8-r")),
        page("ascii", http(b"plain")),
        page("raw", http(BODY, "text/plain; charset=x-user-defined")),
        page("json", http(f'"{RUSSIAN}"'.encode(), "application/json")),
        page("unsure", http(b"\xe8 \xf8")),
        page("range", http(BODY, status="206 Partial Content")),
        page("untyped", http(BODY, None, "X-Content-Type-Options: nosniff")),
        page("download", http(BODY, "text/html", "Content-Disposition: attachment")),
        page("video", http(random.Random(0).randbytes(5 << 20), "video/mp4")),
    ]
    assert command("warc", "-j1", archive(records), "--corrected", "fixed").code == 0
    assert gzip.decompress(Path("fixed/a.warc.gz").read_bytes()) == b"".join(records)


def copied(data):
    copy, opened = io.BytesIO(), Archive(io.BytesIO(data))
    Scan("a", Options()).run(opened, 0, opened.size, io.BytesIO(), copy)
    return copy.getvalue()


def parsed(path):
    """Each record's WARC fields, HTTP fields and payload, with its digests checked."""
    with Path(path).open("rb") as file:
        return [
            (record.rec_headers, record.http_headers, record.raw_stream.read())
            for record in ArchiveIterator(file, check_digests="raise")
        ]


SOUND = [raw_record(f"{URL}{number}", http(b"plain text " * 9)) for number in range(4)]


@given(
    st.sampled_from(["plain", "members"]),
    st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 60), st.binary(max_size=20)), max_size=3),
)
def test_any_damage_is_copied_byte_for_byte(form, splices):
    rest = bytearray(pack([*SOUND, b""], form))
    for start, length, new in splices:
        rest[start : start + length] = new
    data = pack(SOUND[:1], form) + rest
    assert copied(data) == data


@pytest.mark.parametrize("form", FORMS)
def test_what_cannot_be_parsed_stays_between_what_is_corrected(command, form):
    broken = [SOUND[0].replace(b"text plain", b"text  plain", 1), b"junk\r\n", SOUND[1][:-30]]
    result = command("warc", archive([page("a"), *broken, page("b")], form), "--corrected", "fixed")
    assert (result.code, [row["corrected"] for row in result.rows]) == (1, [True, True])
    copy = Path("fixed/a.warc.gz").read_bytes()
    assert b"".join(broken) in (copy if form == "plain" else gzip.decompress(copy))


def test_a_file_that_was_gzipped_whole_and_fails_its_checksum_is_copied_as_it_is(command):
    data = gzip.compress(page("a") + page("b") + page("c", http(BODY * 999)), 0)
    data = data.replace(BODY[70:80], BODY[71:81], 1)
    result = command("warc", archive([data], "plain"), "--corrected", "fixed")
    assert (result.code, [row["corrected"] for row in result.rows]) == (1, [False, False])
    assert Path("fixed/a.warc.gz").read_bytes() == data


@pytest.mark.parametrize("fields", [{}, {"WARC_Block_Digest": None}], ids=["block", "payload"])
def test_a_record_that_fails_its_digest_gets_no_fresh_one(command, fields):
    data = raw_record(URL, http(BODY), **fields).replace(b"News", b"Mews")
    result = command("warc", archive([data], "plain"), "--corrected", "fixed")
    assert (result.code, "digest is wrong" in result.err, names(result)) == (1, True, ["a"])
    assert Path("fixed/a.warc.gz").read_bytes() == data


def test_a_digest_keeps_its_algorithm_and_alphabet(command):
    def in_hex(block):
        return f"sha256:{hashlib.sha256(block).hexdigest()}"

    record = raw_record(URL, http(BODY), WARC_Block_Digest=in_hex(http(BODY)))
    assert command("warc", archive([record]), "--corrected", "fixed").code == 0
    ((fields, _, _),) = parsed("fixed/a.warc.gz")
    assert fields["WARC-Block-Digest"] == in_hex(http(BODY, "text/html; charset=KOI8-R"))


def test_segments_stay_as_they_are(command):
    block = http(BODY * 3)
    records = [
        raw_record(URL, block[:300], WARC_Segment_Number=1),
        raw_record(
            URL, block[300:], "continuation", WARC_Segment_Number=2, WARC_Segment_Total_Length=len(block)
        ),
    ]
    (row,) = command("warc", path := archive(records), "--corrected", "fixed").rows
    assert (row["truncated"], Path("fixed", path).read_bytes()) == (True, path.read_bytes())


def test_a_false_label_is_kept_on_record(command):
    command("warc", archive([page("a", http(BODY, "text/html;charset=latin1"))]), "--corrected", "fixed")
    ((fields, served, payload),) = parsed("fixed/a.warc.gz")
    assert (served["Content-Type"], payload) == ("text/html; charset=KOI8-R", BODY)
    assert fields["Unbake-Original-Content-Type"] == "text/html;charset=latin1"


@pytest.mark.parametrize("request_first", [False, True])
def test_a_replaced_payload_is_kept_and_the_request_stays_beside_its_response(command, request_first):
    block = http(chunked(RARE)[:-2] + b"X-Trailer: 1\r\n\r\n", "text/html", "Transfer-Encoding: chunked")
    response = raw_record(URL, block, WARC_Concurrent_To="<urn:x>" if request_first else None)
    request = raw_record(URL, b"POST /a HTTP/1.1\r\n\r\n", "request")
    command(
        "warc", archive([request, response] if request_first else [response, request]), "--corrected", "fixed"
    )
    records = parsed("fixed/a.warc.gz")
    asked, new, old = records if request_first else reversed(records)
    assert (asked[0]["WARC-Type"], new[0]["WARC-Target-URI"], new[2]) == ("request", URL, RARE_IN_UTF8)
    assert old[0]["WARC-Target-URI"] == "http://~unbake-original@example.org/a#unbake-original"
    assert len({record[0]["WARC-Record-ID"] for record in records}) == 3
    assert block in gzip.decompress(Path("fixed/a.warc.gz").read_bytes())
    assert names(command("warc", "fixed")) == ["a"]


def test_resources_are_corrected(command):
    records = [raw_record(URL, body, "resource", Content_Type="text/html") for body in (BODY, RARE)]
    assert command("warc", archive(records), "--corrected", "fixed").code == 0
    assert [(fields["Content-Type"], payload) for fields, _, payload in parsed("fixed/a.warc.gz")] == [
        ("text/html; charset=KOI8-R", BODY),
        ("text/html", RARE),
        ("text/html; charset=UTF-8", RARE_IN_UTF8),
    ]


@pytest.mark.parametrize("apart", [False, True], ids=["together", "apart"])
def test_revisits_follow_their_payloads(command, apart):
    packed, rare_url = gzip.compress(RARE), "http://example.org/rare"
    rare_head = http(b"", "text/html", "Content-Encoding: gzip", f"Content-Length: {len(packed)}")
    originals = [
        raw_record(URL, http(BODY, "text/html; charset=koi8-r")),
        raw_record(rare_url, rare_head + packed),
    ]
    revisits = [
        revisit("http://example.org/twin", http(b""), BODY, URL),
        revisit(rare_url, rare_head, packed),
        revisit(rare_url, b"", packed),
        revisit(URL, http(b""), b"a payload that is somewhere else"),
    ]
    paths = (
        [archive(revisits), archive(originals, name="b.warc")] if apart else [archive(revisits + originals)]
    )
    assert command("warc", "-j1", *paths, "--corrected", "fixed").code == 0
    twin, rare, bare, _ = parsed("fixed/a.warc.gz")[:4]
    assert (twin[0]["WARC-Payload-Digest"], twin[1]["Content-Type"]) == (
        digest_of(BODY),
        "text/html; charset=KOI8-R",
    )
    assert rare[0]["WARC-Payload-Digest"] == bare[0]["WARC-Payload-Digest"] == digest_of(RARE_IN_UTF8)
    assert rare[1].headers[:2] == [
        ("Content-Type", "text/html; charset=UTF-8"),
        ("Content-Length", str(len(RARE_IN_UTF8))),
    ]
    assert revisits[-1] in gzip.decompress(Path("fixed/a.warc.gz").read_bytes())


def test_a_downloads_name_is_corrected_and_its_payload_stays(command):
    name = "Расписание поездов на завтра.zip"
    header = f'Content-Disposition: attachment; filename="{name}"'.encode("cp1251").decode("latin-1")
    command(
        "warc", archive([raw_record(URL, http(b"PK", "application/zip", header))]), "--corrected", "fixed"
    )
    ((_, served, payload),) = parsed("fixed/a.warc.gz")
    assert (quote(name) in served["Content-Disposition"], payload) == (True, b"PK")
