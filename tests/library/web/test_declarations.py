import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from library.web.declared_pages import FILLER, META, PAGES
from unbake._encodings.table import ENCODINGS
from unbake._web.declarations import declared_encoding, document_declaration, find_labels


def header_declaration(content_type):
    return next(iter(find_labels(b"", content_type, None).ranked), None)


def cases(path):
    for line in path.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        yield case | {"body": base64.b64decode(case["body_b64"])}


def test_all_of_html5lib(shared):
    found = {
        case["id"]: ((declared_encoding(case["body"]) or "windows-1252").lower(), case["encoding"])
        for case in cases(shared / "corpus" / "html5lib.jsonl")
    }
    assert len(found) == 82
    assert {name: pair for name, pair in found.items() if pair[0] != pair[1]} == {}


def test_the_reported_labels(shared):
    expected = {
        "bad-label-1": ("windows-1251", "header", False),
        "bad-label-2": None,
        "bad-label-3": ("UTF-8", "header", True),
        "meta-lies-1": ("UTF-8", "document", True),
        "meta-parsing-1": ("GBK", "document", False),
        "meta-parsing-2": ("KOI8-R", "document", True),
        "meta-parsing-3": None,
        "visual-hebrew-2": ("ISO-8859-8", "document", True),
    }
    found = {
        case["id"]: header_declaration(case["content_type"])
        or document_declaration(case["body"], case["content_type"])
        for case in cases(shared / "corpus" / "reports.jsonl")
        if case["id"] in expected
    }
    assert found == expected


@pytest.mark.parametrize("name", PAGES)
def test_a_label_is_honoured_where_a_browser_takes_it(name):
    content_type, body, encoding = PAGES[name]
    for form in (body, bytearray(body), memoryview(body)):
        found = [header_declaration(content_type), document_declaration(form, content_type)]
        assert next((each.encoding for each in found if each and each.honoured), None) == encoding


@pytest.mark.parametrize(
    ("body", "encoding"),
    [
        (b"", None),
        (b"\xff\xfe<\0", "UTF-16LE"),
        (b"\xef\xbb\xbf" + META, "UTF-8"),
        (b"<\0?\0x\0m\0l\0", "UTF-16LE"),
        (b'<?xml version="1.0" encoding="gb2312"?><rss/>', "GBK"),
        (b'@charset "euc-jp";', "EUC-JP"),
        (b"<meta charset=hz-gb-2312>" + META, "replacement"),
        (b"<meta charset=cp-1251>", None),
        (b"<!--" + META + b"-->", None),
        (b"<script>'<meta charset=gbk>'</script>" + META, "KOI8-U"),
        (b"<script>'" + META + b"'</script>", "KOI8-U"),  # the standard's prescan, as a last resort
        (FILLER + b"<script>'" + META + b"'</script>", None),
    ],
    ids=lambda value: str(value)[:50],
)
def test_declared_encoding(body, encoding):
    assert declared_encoding(body) == encoding


def test_text_is_refused():
    with pytest.raises(TypeError, match="bytes"):
        declared_encoding("<meta charset=gbk>")


@pytest.mark.parametrize(
    ("content_type", "body", "encoding"),
    [
        ("text/html", b"<meta charset=cp-1251>", "windows-1251"),
        ("text/html", "<meta charset=“gb2312”>".encode("gbk"), "GBK"),
        ("text/html", "<meta charset=“shift_jis”>".encode("cp932"), "Shift_JIS"),
        ("text/html", "<meta http-equiv=“Content-Type” content=“text/html; charset=big5”>".encode(), "Big5"),
        ("text/html", b"<meta charset=gbk/>", "GBK"),
        ("text/html", b'<meta content="text/html; charset=gbk">', "GBK"),
        ("text/html", b"<meta charset=euc-tw>", "EUC-TW"),
        ("text/html", b"<meta charset=iso-2022-kr>" + META, "ISO-2022-KR"),
        ("application/xhtml+xml", META, "KOI8-U"),
        ("text/xml", b'\n<?XML version="1.0" encoding="gbk"?>', "GBK"),
        ("text/css", b"@CHARSET 'gbk';", "GBK"),
    ],
)
def test_a_label_that_browsers_miss_is_read_as_meant(content_type, body, encoding):
    assert document_declaration(body, content_type) == (encoding, "document", False)


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html", b'<meta name=description content="why charset=big5 fails">'),
        ("text/html", b"<meta charset=utf-32>"),
        ("text/html", b"<script>'" + META + b"'</script>"),
        ("text/html", b'@charset "gbk";'),
        ("text/plain", META),
        ("text/xml", META),
        ("text/css", b'<?xml version="1.0" encoding="gbk"?>'),
    ],
)
def test_what_declares_nothing(content_type, body):
    assert document_declaration(body, content_type) is None


@pytest.mark.parametrize(
    ("content_type", "encoding"),
    [
        ("text/html; charset='gbk'", "GBK"),
        ("text/html; charset = gbk", "GBK"),
        ("text/html, charset=gbk", "GBK"),
        ("text/html; charset=hz-gb-2312", "HZ-GB-2312"),
        ("text/html; charset=ibm855", "IBM855"),
    ],
)
def test_a_header_that_browsers_miss_is_read_as_meant(content_type, encoding):
    assert header_declaration(content_type) == (encoding, "header", False)


def test_the_stated_limits():
    assert declared_encoding(b" " * 1_000_000 + META) == "KOI8-U"
    assert declared_encoding(b" " * 2**20 + META) is None
    assert declared_encoding(b"<meta a>" * 999 + META) == "KOI8-U"
    assert declared_encoding(b"<meta a>" * 1000 + META) is None


@pytest.mark.parametrize(
    "piece",
    [b"<", b"<!--", b"<a ", b"<meta ", b'<link a="', b"<script><!--<script>", b"<title>", b"<?xml encoding"],
)
def test_markup_built_to_be_quadratic_still_finishes(piece):
    assert declared_encoding(piece * 300_000) is None


PIECES = [
    META,
    b"<meta ",
    b"charset",
    b"<script>",
    b"</script>",
    b"<!--",
    b"-->",
    b"<?xml ",
    b"encoding",
    b"gbk",
]


@given(st.lists(st.sampled_from(PIECES) | st.sampled_from([bytes([byte]) for byte in b"<>=\"' /\0\xff"])))
def test_any_markup_gives_a_known_encoding_or_none(pieces):
    declaration = document_declaration(b"".join(pieces))
    assert declaration is None or declaration.encoding in ENCODINGS
    if declaration and declaration.honoured:
        assert declared_encoding(b"".join(pieces)) == declaration.encoding
