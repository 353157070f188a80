"""Hints, labels and site memory settle close calls, and lose to clear evidence."""

import pytest
from hypothesis import given

import unbake
from library.bodies import bodies
from library.texts import SENTENCES
from unbake._detection.site_memory import site_of
from unbake._web.declarations import document_declaration

TIE = b"\xe4\xe5\xf2"  # "дет" or "δες"
RUSSIAN, GREEK = SENTENCES["ru"], SENTENCES["el"]
URL = "http://shop.example/"
GREEK_HINTS = [
    {"url": "https://www.example.GR./a?b=c"},
    {"url": "http://παράδειγμα.ελ/"},
    {"language": "EL_gr"},
    {"candidates": ["cp1253"]},
    {"candidates": "Greek"},
]


@pytest.mark.parametrize("hint", GREEK_HINTS)
def test_a_hint_settles_a_tie_and_loses_to_clear_text(hint):
    assert TIE.decode(unbake.detect(TIE).codec) == "дет"
    assert TIE.decode(unbake.detect(TIE, **hint).codec) == "δες"
    assert unbake.detect(RUSSIAN.encode("cp1251"), **hint).encoding == "windows-1251"
    assert unbake.detect("Привет".encode(), **hint).encoding == "UTF-8"


def test_an_unknown_candidate_is_named():
    with pytest.raises(ValueError, match="windows-1251"):
        unbake.detect(TIE, candidates=["widnows-1251"])


@pytest.mark.parametrize("url", ["", "http://[", "about:blank", "http://host:port/", "/path"])
def test_a_useless_url_is_no_hint(url):
    assert unbake.detect(TIE, url=url, memory=unbake.SiteMemory()) == unbake.detect(TIE)


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("HTTPS://user:word@Example.org./a//b", "example.org:443"),
        ("example.org/a?next=http://other.example", "example.org:80"),
        ("http://[::1]:8080#x", "[::1]:8080"),
    ],
)
def test_a_site_is_a_host_and_port(url, site):
    assert site_of(url) == site


@pytest.mark.parametrize(("metas", "attribute"), [(0, ""), (0, 'content="><b>"'), (300, "")])
def test_a_meta_tag_is_found_behind_others_and_behind_brackets(metas, attribute):
    body = f"{'<meta name=a>' * metas}<meta {attribute} charset=cp1253>".encode() + TIE
    assert unbake.detect(body).declared == "windows-1253"


@given(bodies)
def test_the_survey_misses_no_declaration(body):
    label = document_declaration(body)
    assert unbake.detect(body).declared == (label and label.encoding)


def test_a_true_label_stands():
    found = unbake.detect(TIE, content_type="text/html; charset=ISO-8859-7")
    assert (found.encoding, found.method, found.declared) == ("ISO-8859-7", "header", "ISO-8859-7")
    assert unbake.detect(b"<meta charset=cp1253>" + TIE).method == "document"


@pytest.mark.parametrize("label", ["iso-8859-1", "utf-8", "koi8-r", "gb2312", "utf-16"])
def test_a_false_label_loses(label):
    found = unbake.detect(RUSSIAN.encode("cp1251"), content_type=f"text/html; charset={label}")
    assert (found.encoding, found.method) == ("windows-1251", "sequence")


def test_a_label_stands_while_the_bytes_only_doubt_it():
    body = b"Das kostet 12 \xa4 im Monat"
    assert unbake.detect(body).encoding == "ISO-8859-15"
    assert unbake.detect(body, content_type="text/plain; charset=latin1").encoding == "windows-1252"


def test_a_bom_beats_a_label():
    assert unbake.detect("\ufeffé".encode(), content_type="text/html; charset=koi8-r").encoding == "UTF-8"


def test_a_label_does_not_hide_the_late_bytes_that_refute_it():
    start = GREEK.replace("Άλλοι", "Οι άλλοι")
    body = " ".join(f"{start} {number}ος" for number in range(40)) + " Άρα ο Άρης και η Άννα ήρθαν. Άλλοι;"
    found = unbake.detect(body.encode("cp1253"), content_type="text/plain; charset=iso-8859-7")
    assert found.encoding == "windows-1253"


def test_a_short_page_follows_its_site_and_a_clear_one_does_not():
    memory = unbake.SiteMemory()
    unbake.detect(GREEK.encode("cp1253"), url=URL, memory=memory)
    assert memory.counts("shop.example:80") == {"windows-1253": 1}
    assert unbake.detect(TIE, url=URL + "short", memory=memory).encoding == "windows-1253"
    assert unbake.detect(TIE, url="http://shop.example:81/", memory=memory).encoding == "windows-1251"
    assert unbake.detect(RUSSIAN.encode("koi8-r"), url=URL, memory=memory).encoding == "KOI8-R"
    memory.forget("shop.example:80")
    assert unbake.detect(TIE, url=URL, memory=memory).encoding == "windows-1251"


def test_memory_learns_from_confirmed_labels_and_not_from_guesses():
    memory = unbake.SiteMemory()
    unbake.detect(TIE, url=URL, memory=memory)
    unbake.detect(b"plain", content_type="text/html; charset=koi8-r", url=URL, memory=memory)
    unbake.explain(GREEK.encode("cp1253"), url=URL, memory=memory)
    assert memory.counts("shop.example:80") == {}
    unbake.detect(RUSSIAN.encode("koi8-r"), content_type="text/html; charset=koi8-r", url=URL, memory=memory)
    assert memory.counts("shop.example:80") == {"KOI8-R": 1}


def test_memory_follows_a_site_that_changes_and_stays_bounded():
    memory = unbake.SiteMemory(max_sites=2)
    memory.restore("shop.example:80", {"KOI8-R": 30})
    for _ in range(100):
        unbake.detect(RUSSIAN.encode(), url=URL, memory=memory)
    assert list(memory.counts("shop.example:80")) == ["UTF-8"]
    for site in ("a:80", "b:80"):
        memory.restore(site, {"GBK": 1})
    assert memory.counts("shop.example:80") == {}
