import pytest
from hypothesis import given
from hypothesis import strategies as st

from unbake._web.media_types import is_text, parse, with_charset


@pytest.mark.parametrize(
    ("value", "essence", "charset"),
    [
        (None, None, None),
        ("", None, None),
        ("html; charset=gbk", None, None),
        ("text/html charset=gbk", "text/html", None),
        (" Text/HTML ;\tCharSet=GBK ", "text/html", "GBK"),
        ('text/html;charset="g\\bk"junk', "text/html", "gbk"),
        ('text/html;charset="gbk', "text/html", "gbk"),
        ("text/html;charset='gbk'", "text/html", "'gbk'"),
        ("text/html;charset =gbk", "text/html", None),
        ("text/html;charset=;charset=gbk", "text/html", "gbk"),
        ("text/html;charset=bogus;charset=gbk", "text/html", "bogus"),
        ('text/html;note="a,b;charset=big5";;charset=gbk', "text/html", "gbk"),
        ("text/html;charset=gbk, text/html", "text/html", "gbk"),
        ("text/html;charset=gbk, text/html;charset=big5", "text/html", "big5"),
        ("text/html;charset=gbk, text/plain", "text/plain", None),
        ("text/html;charset=gbk, */*, junk", "text/html", "gbk"),
        ("text/html;charset=utf-8,gbk", "text/html", "utf-8"),
        ("text/html" + ";" * 100_000 + "charset=gbk", "text/html", "gbk"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_header_is_read_as_a_browser_reads_it(value, essence, charset):
    assert parse(value) == (essence, charset)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("text/html", "text/html; charset=GBK"),
        ("text/html;CHARSET=none;charset=big5;level=1", "text/html; level=1; charset=GBK"),
        ("text/plain, text/html; charset=", "text/html; charset=GBK"),
        ('text/csv; name="a, \\"b', 'text/csv; name="a, \\"b"; charset=GBK'),
        ('text/csv; name="a\r\nSet-Cookie: b"', "text/csv; charset=GBK"),
    ],
)
def test_a_charset_replaces_any_other(value, expected):
    assert with_charset(value, "GBK") == expected


def test_no_type_is_made_up():
    with pytest.raises(ValueError, match="no media type"):
        with_charset("junk", "GBK")


@given(st.lists(st.sampled_from(["text/html", "a/b", "charset=", "x", *';,"\\= \n'])).map("".join))
def test_a_browser_always_takes_the_charset_that_we_set(tail):
    value = "text/plain," + tail
    labelled = with_charset(value, "GBK")
    assert parse(labelled) == (parse(value).essence, "GBK")
    assert with_charset(labelled, "GBK") == labelled


def test_what_counts_as_text():
    assert all(
        map(is_text, ["text/css", "application/rss+xml", "application/ld+json", "application/javascript"])
    )
    assert not any(map(is_text, [None, "image/png", "application/pdf", "application/octet-stream"]))
