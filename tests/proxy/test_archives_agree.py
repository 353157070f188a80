"""The proxy in repair mode and `unbake warc --corrected` give a browser the same response."""

import io
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from library.warc.archives import raw_record
from proxy.kit import CHINESE, COMPRESS, JAPANESE, POLISH, RUSSIAN, page
from tests.harness.rig import Reply
from unbake._warc.archive import Archive
from unbake._warc.captures import _was_transcoded
from unbake._warc.responses import ORIGINAL_MARK
from unbake._warc.scan import Options, Scan

TEXTS = [
    *((RUSSIAN, codec) for codec in ("cp1251", "koi8-r", "cp855", "utf-8", "utf-8-sig", "utf-16", "utf-32")),
    *((CHINESE, codec) for codec in ("gbk", "hz", "utf-16-be")),
    *((JAPANESE, codec) for codec in ("shift_jis", "iso2022_jp")),
    (POLISH, "iso8859-2"),
    (POLISH, "cp852"),
    ("Plain words.", "ascii"),
]
LABELS = st.sampled_from(
    [None, None, "utf-8", "latin1", "koi8-r", "gbk", "hz-gb-2312", "x-user-defined", "wat"]
)
TYPES = ["text/html"] * 4 + [
    "text/plain",
    "text/css",
    "text/csv",
    "application/json",
    "text/xml",
    "image/png",
    None,
]
EXTRAS = [
    ("Cache-Control", "no-transform"),
    ("Content-Disposition", "attachment"),
    (
        "Content-Disposition",
        'inline; filename="Расписание поездов на завтра.txt"'.encode("cp1251").decode("latin-1"),
    ),
    ("ETag", '"1"'),
    ("Location", "/there"),
    ("X-Content-Type-Options", "nosniff"),
]
GB18030_BOM = Reply("\ufeff".encode("gb18030") + page(CHINESE, "gb18030"))
HZ_OVER_GBK = Reply(
    page(CHINESE, "gbk", "<meta charset=gbk>"), [("Content-Type", "text/html; charset=hz-gb-2312")]
)


@st.composite
def replies(draw):
    text, codec = draw(st.sampled_from(TEXTS))
    meta, charset, essence = draw(LABELS), draw(LABELS), draw(st.sampled_from(TYPES))
    body = page(text[: draw(st.sampled_from([3, 200, 200]))], codec, f"<meta charset={meta}>" if meta else "")
    body = draw(st.sampled_from([body] * 5 + [body[:-25], draw(st.binary(max_size=40))]))
    headers = draw(st.lists(st.sampled_from(EXTRAS), max_size=2, unique_by=lambda field: field[0]))
    if essence:
        headers.append(("Content-Type", f"{essence}; charset={charset}" if charset else essence))
    if coding := draw(st.sampled_from([None, None, None, *COMPRESS])):
        body = COMPRESS[coding](body)
        headers.append(("Content-Encoding", coding))
    status = draw(st.sampled_from([200] * 5 + [206, 302, 404]))
    return Reply(body, [*headers, ("Content-Length", str(len(body)))], status)


def on_the_wire(status, fields, body):
    return b"HTTP/1.1 %d X\r\n%b\r\n%b" % (status, b"".join(b"%b: %b\r\n" % field for field in fields), body)


def both(hooks, reply):
    fields = tuple((name.encode(), value.encode("latin-1")) for name, value in reply.headers)
    flow = hooks.respond(
        reply._replace(headers=[(Raw(name), Raw(value)) for name, value in reply.headers]),
        Sec_Fetch_Dest="document",
    )
    record = raw_record(flow.request.url, on_the_wire(reply.status, fields, reply.body))
    archive, copy = Archive(io.BytesIO(record)), io.BytesIO()
    Scan("a", Options(min_confidence=0.9)).run(archive, 0, archive.size, io.BytesIO(), copy)
    (block,) = (b"".join(each.block()) for each in Archive(copy).records() if ORIGINAL_MARK not in each.url)
    # An archive keeps the old values in the record's own fields.
    sent = [field for field in flow.response.headers.fields if not field[0].startswith(b"Unbake-")]
    return on_the_wire(flow.response.status_code, sent, flow.response.raw_content), block


class Raw(str):
    """A header's bytes, one a character."""

    def encode(self):
        return str.encode(self, "latin-1")


@pytest.fixture
def repairing(hooks):
    hooks.configure(unbake_mode="repair", unbake_min_confidence="0.9")
    return hooks


@settings(max_examples=settings().max_examples * 3, suppress_health_check=list(HealthCheck))
@given(replies())
@example(GB18030_BOM)
@example(HZ_OVER_GBK)
def test_on_any_response(repairing, reply):
    proxied, archived = both(repairing, reply)
    assert proxied == archived


@pytest.mark.parametrize(("reply", "charset"), [(GB18030_BOM, b"gb18030"), (HZ_OVER_GBK, b"GBK")])
def test_on_labels_that_browsers_cannot_use(repairing, reply, charset):
    assert all(b"text/html; charset=%b\r\n" % charset in each for each in both(repairing, reply))


def test_an_archive_of_a_crawl_tells_a_transcoded_page_from_a_labelled_one(hooks):
    def was_transcoded(**asked):
        headers = hooks.respond(Reply(page(RUSSIAN, "cp855")), **asked).response.headers
        http = SimpleNamespace(fields={name.lower(): value for name, value in headers.items()})
        return _was_transcoded(SimpleNamespace(http=http, content_type=headers["content-type"]))

    assert (was_transcoded(Sec_Fetch_Dest="document"), was_transcoded()) == (True, False)
