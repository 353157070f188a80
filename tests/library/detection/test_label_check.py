"""What can refute a label, and what cannot."""

import pytest

import unbake
from library.texts import SENTENCES
from unbake._detection import comparison

RUSSIAN = SENTENCES["ru"].encode("cp1251")
HIDDEN = [
    b"<!-- %b -->",
    b"<SCRIPT type=text/javascript>// %b\n</SCRIPT >",
    b"<style>/* %b */</style>",
    b'<meta name=keywords content="%b">',
    b"<a href='/find?q=%b'>more</a>",
]


def answer(body, label):
    return unbake.detect(body, content_type=f"text/html; charset={label}").encoding


@pytest.mark.parametrize("hidden", HIDDEN)
@pytest.mark.parametrize("text", ["Opening hours", "The café opens at nine", "£5 – today"])
@pytest.mark.parametrize("label", ["UTF-8", "windows-1252"])
def test_hidden_text_refutes_nothing(hidden, text, label):
    assert answer(b"<html>" + hidden % (RUSSIAN * 3) + f"<p>{text}</p>".encode(label), label) == label


@pytest.mark.parametrize("shown", [b"<p>%b", b'<img alt="%b">', b"<input value='%b'>", b"<title>%b</title>"])
def test_visible_text_refutes_and_names_the_answer(shown):
    comment = f"<!-- {SENTENCES['zh-Hans'] * 9} -->".encode("gbk")
    assert answer(b"<html>" + comment + shown % RUSSIAN, "UTF-8") == "windows-1251"


def test_all_of_a_plain_text_is_visible():
    assert answer(b"if a <b " + RUSSIAN + b" > c", "ISO-8859-1") == "windows-1251"


def test_a_label_that_only_hidden_text_doubts_teaches_nothing():
    memory = unbake.SiteMemory()
    body = b"<!-- %b --><p>Hello" % RUSSIAN
    unbake.detect(body, content_type="text/html; charset=latin1", url="http://a.test/", memory=memory)
    assert memory.counts("a.test:80") == {}


@pytest.mark.parametrize("gap", ["", " ", ", ", "</td><td>"])
def test_a_list_of_letters_does_not_refute_latin_1(gap):
    capitals, small = (gap.join(map(chr, range(first, first + 31))) for first in (0xC0, 0xE0))
    body = f"<p>These letters may be used in names:</p><p>{capitals}</p><p>{small}</p>".encode("latin-1")
    assert answer(body, "ISO-8859-1") == "windows-1252"


def test_valid_utf8_never_refutes_its_label():
    assert answer(("ÜÜÜÜÜ ÛÛßßß " * 40).encode(), "utf-8") == "UTF-8"


@pytest.mark.parametrize("label", ["EUC-JP", "ISO-2022-KR", "Big5", "UTF-16", "KOI8-R"])
def test_only_a_bounded_part_of_a_large_body_is_decoded(label, monkeypatch):
    sizes, decode_as = [], comparison.decode_as
    monkeypatch.setattr(
        comparison, "decode_as", lambda part, name: sizes.append(len(part)) or decode_as(part, name)
    )
    body = b"<p>plain</p>" * 99_999 + SENTENCES["ja"].encode("cp932") * 20_000
    assert answer(body, label) == "Shift_JIS"
    assert sum(sizes) < 100_000


def test_a_stray_byte_does_not_refute_utf8():
    assert answer("<p>Göteborg, Malmö and Umeå</p>".encode() + b"<p>\xa9 2004</p>", "utf-8") == "UTF-8"


PREVIEWS = [b'<meta property="og:title" content="%b">', b"<META content='%b' name=Description>"]


@pytest.mark.parametrize("preview", PREVIEWS)
@pytest.mark.parametrize(("label", "footer"), [("UTF-8", b""), ("windows-1252", b"\xa9 2021")])
def test_a_link_preview_refutes_a_label_where_it_is_all_the_text(preview, label, footer):
    assert (
        answer(b"<head>" + preview % RUSSIAN + b"</head><div id=app></div>" + footer, label) == "windows-1251"
    )


@pytest.mark.parametrize("label", ["UTF-8", "windows-1252"])
def test_a_link_preview_does_not_outweigh_the_page(label):
    assert answer(b"<head>" + PREVIEWS[0] % RUSSIAN + "</head>The café opens".encode(label), label) == label


def test_a_meta_tag_that_fits_beats_a_header_that_only_a_link_refutes():
    link = '<html><meta charset="iso-8859-2"><a href="/książki/część.html">Books</a>'
    assert answer(link.encode("iso8859-2"), "UTF-8") == "ISO-8859-2"
    assert answer(link.encode(), "UTF-8") == "UTF-8"
