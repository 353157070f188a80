"""The pure rules: who reads a response, what is known of its site, and how much of it has come."""

import gzip
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unbake._response.edits import edited_fields
from unbake._response.evidence import SiteContext
from unbake._response.exchange import by_name, read_exchange
from unbake._response.plan import plan
from unbake._web.content_codings import read_body

RUSSIAN = "Летом паром ходит через реку каждый час, а зимой жители добираются до города по льду."
JAPANESE = "図書館は毎週月曜日がお休みで、夏の間は夜の八時まで開いています。"
CHROMIUM, FIREFOX = {"User-Agent": "Mozilla/5.0 Chrome/156"}, {"User-Agent": "Mozilla/5.0 Firefox/153"}
NAVIGATION = {"Accept": "text/html,application/xhtml+xml", "Upgrade-Insecure-Requests": "1"}
LINK = NAVIGATION | {"Referer": "http://a.test/"}
FETCH = CHROMIUM | {"Accept": "*/*"}


def fields_of(headers):
    return [
        (name.encode(), value if isinstance(value, bytes) else value.encode())
        for name, value in headers.items()
    ]


def planned(
    body, content_type="text/html", *, asked=(), sent=(), status=200, waited=None, mode="fill", **known
):
    """The plan and the headers that go out. With `waited`, more of the body is to come."""
    fields = fields_of({"Content-Type": content_type, **dict(sent)})
    exchange = read_exchange(status, by_name(fields), by_name(fields_of(dict(asked))))
    read = read_body(body, exchange.codings, 8 << 20, arrived=waited is None)
    made = plan(exchange, read, SiteContext(mode, 0.3, **known), math.inf if waited is None else waited)
    return made, {name.decode(): value.decode("latin-1") for name, value in edited_fields(fields, made)}


def charset(*arguments, **keywords):
    return planned(*arguments, **keywords)[0].charset


@pytest.mark.parametrize(
    ("asked", "content_type", "is_transcoded"),
    [
        (CHROMIUM | LINK, "text/plain", True),
        (CHROMIUM | LINK, "text/csv", False),
        (CHROMIUM | LINK, "application/rss+xml", False),
        (CHROMIUM | LINK | {"Range": "bytes=100-"}, "text/html", False),
        (CHROMIUM, "text/plain", False),  # <a download>
        (CHROMIUM, "text/html", False),
        (CHROMIUM | {"Sec-Fetch-Dest": "empty", "Sec-Fetch-Mode": "navigate"}, "text/html", False),
        (FIREFOX | NAVIGATION, "text/plain", True),
        (FIREFOX | LINK, "text/plain", False),  # which may have the download attribute
        (FIREFOX | LINK | {"Priority": "u=4"}, "text/plain", True),
        (FETCH, "text/plain", False),
        ({"User-Agent": "curl/8", "Accept": "*/*"}, "text/plain", False),
        ({"User-Agent": "curl/8", "Accept": "*/*"}, "text/html", True),
        ({"Sec-Fetch-Dest": "script"}, "text/html", False),
    ],
)
def test_only_what_is_about_to_be_shown_is_transcoded(asked, content_type, is_transcoded):
    made, _ = planned(RUSSIAN.encode("cp855"), content_type, asked=asked)
    assert made.body == (RUSSIAN.encode() if is_transcoded else None)


@pytest.mark.parametrize(
    ("start", "content_type", "mode", "asked", "patience"),
    [
        (b"", "text/html; charset=utf-8", "fill", {}, 0),
        (b"<meta charset=gbk>", "text/html", "fill", {}, 0),
        (b"<p>" + JAPANESE.encode("sjis"), "text/html", "fill", {}, 0),
        (b"<html><head>", "text/html", "fill", {}, 3),
        (b"<body>Top \xbb Links \xa9 2004", "text/html", "fill", {}, 3),
        (b"<title>" + RUSSIAN.encode("koi8-r"), "text/html", "fill", {}, 3),
        (b"<p>" + RUSSIAN.encode("cp1251"), "text/html", "fill", {}, 0.25),
        (b"<p>", "text/html; charset=latin1", "repair", {}, 3),
        (b"<p>" + RUSSIAN.encode(), "text/html; charset=utf-8", "repair", {}, 0),
        (b"var a;", "text/javascript", "fill", {}, 3),
        (b"token", "text/plain", "fill", FETCH, 0.02),
        (b'{"token": ', "application/json", "fill", {"User-Agent": "curl/8", "Accept": "*/*"}, 0.02),
        (b"f(1);", "text/javascript", "fill", {"Sec-Fetch-Dest": "empty"}, 0.02),
        (b"", "application/json", "mend", FETCH, 0.02),
    ],
)
def test_how_long_a_start_is_held(start, content_type, mode, asked, patience):
    made, _ = planned(start, content_type, asked=asked, mode=mode, waited=0)
    assert made.wait_until == patience
    assert not planned(start, content_type, asked=asked, mode=mode, waited=patience)[0].wait_until


@pytest.mark.parametrize(
    ("start", "counts", "label"),
    [
        (b"<head><title>a</title></head><body>", {"windows-1251": 3}, "windows-1251"),
        (b"<body>Top \xbb Links \xa9 2004", {"windows-1251": 3}, "windows-1251"),
        (b"<body>Top \xbb Links \xa9 2004", {}, None),
        (b"<head><title>a</title><script>'<p>'</script><me", {"windows-1251": 3}, None),
        (b'{"price": ', {"windows-1251": 3}, None),
        (b"<body>", {"windows-1251": 3, "UTF-8": 1}, None),
        (b"<body>", {"ISO-2022-JP": 3}, None),
    ],
)
def test_when_time_is_up_only_a_page_whose_head_is_over_takes_its_sites_encoding(start, counts, label):
    made, _ = planned(start, counts=counts, waited=3)
    assert (made.charset, made.body) == (label, None)


def test_an_ascii_page_follows_its_referrer_before_its_site():
    form, site = b"<form></form>", {"Shift_JIS": 4}
    assert charset(form, counts=site) == "Shift_JIS"
    assert charset(form, counts=site, referrer="EUC-JP") == "EUC-JP"
    assert charset(form, counts={"Shift_JIS": 1}) is None
    assert charset(form, counts=site, page_labels=frozenset(["UTF-8"])) is None
    assert charset(form, counts=site, asked=FETCH) is None
    assert charset(form, "application/xhtml+xml", counts=site) is None


@pytest.mark.parametrize(
    ("content_type", "details", "teaches"),
    [
        ("text/html", {}, True),
        ("text/html", {"status": 404}, False),
        ("text/html", {"asked": FETCH}, False),
        ("application/rss+xml", {}, False),
        ("application/json", {}, False),
    ],
)
def test_only_pages_teach_their_site(content_type, details, teaches):
    assert planned(JAPANESE.encode("sjis"), content_type, **details)[0].learned_encoding == (
        "Shift_JIS" if teaches else None
    )


def test_a_few_symbols_teach_a_site_nothing_new():
    assert (
        planned(b"<p>Copyright \xa9 2004 by the owners of this site", counts={"windows-1251": 3})[
            0
        ].learned_encoding
        is None
    )


def test_a_frame_leaves_its_parent_only_on_good_evidence():
    frame = {"asked": CHROMIUM | LINK, "referrer": "KOI8-R"}
    assert charset("<p>© 2004".encode("koi8-r"), **frame) in ("KOI8-R", None)
    assert charset(RUSSIAN.encode("cp1251"), **frame) == "windows-1251"
    assert (
        charset(b"<p>A visit to the caf\xe9 is nice", asked=CHROMIUM | LINK, referrer="UTF-8")
        == "windows-1252"
    )


@pytest.mark.parametrize(("parent", "twin"), [("ISO-8859-2", "windows-1250"), ("ISO-8859-7", "windows-1253")])
@pytest.mark.parametrize(("reader", "content_type"), [("iframe", "text/html"), ("script", "text/javascript")])
def test_windows_punctuation_overrules_a_guessed_iso_parent_but_not_a_declared_one(
    parent, twin, reader, content_type
):
    body = "Open Monday–Friday, and “by appointment” at weekends".encode(twin)
    asked = CHROMIUM | {"Sec-Fetch-Dest": reader, "Sec-Fetch-Site": "same-origin"}
    known = {"asked": asked, "referrer": parent}
    assert charset(body, content_type, **known) == twin
    assert charset(body, content_type, **known, page_labels=frozenset([parent])) is None
    assert charset("It was 30°C in the shade".encode(twin), content_type, **known) in (parent, None)


def test_site_memory_never_refutes_a_label():
    table = bytes([*range(0xC0, 0xD7), 32, *range(0xE0, 0xF7)])
    for counts in ({}, {"KOI8-R": 30}, {"windows-1251": 30}):
        made, _ = planned(
            b"<p>The letters: " + table, "text/html; charset=ISO-8859-1", mode="repair", counts=counts
        )
        assert made.action == "untouched"


@pytest.mark.parametrize("encoding", ["UTF-8", "KOI8-R"])
def test_a_feeds_prolog_is_copied_to_its_header(encoding):
    feed = f'<?xml version="1.0" encoding="{encoding}"?><rss><title>{RUSSIAN}</title></rss>'.encode(encoding)
    assert charset(feed, "application/atom+xml") == encoding
    assert charset(feed, "text/xml") is None


@pytest.mark.parametrize(
    ("given_type", "sent_type"),
    [
        ("unknown/unknown",) * 2,
        ("application/unknown",) * 2,
        ("*/*", "text/html"),
        ("text/html charset=x", "text/html"),
    ],
)
def test_odd_types(given_type, sent_type):
    assert (
        planned(b"<html>" + RUSSIAN.encode(), given_type)[1]["Content-Type"] == f"{sent_type}; charset=UTF-8"
    )


def test_a_track_is_transcoded_even_under_a_true_label_but_not_when_it_is_saved():
    cues = f"WEBVTT\n\n00:01.000 --> 00:04.000\n{RUSSIAN}\n"
    for asked in (FETCH, {"Sec-Fetch-Dest": "track"}):
        for content_type in ("text/vtt", "text/vtt; charset=koi8-r"):
            assert planned(cues.encode("koi8-r"), content_type, asked=asked)[0].body == cues.encode()
    for asked in (CHROMIUM, {}):
        assert planned(cues.encode("koi8-r"), "text/vtt", asked=asked)[0].body is None


@pytest.mark.parametrize("content_type", ["application/json", "application/json; charset=windows-1251"])
def test_fetched_json_becomes_utf8_only_in_mend(content_type):
    text = f'{{"a": "{RUSSIAN}"}}'
    made, _ = planned(text.encode("cp1251"), content_type, asked=FETCH, mode="repair")
    assert (made.body, made.flag) == (None, "mendable")
    made, headers = planned(text.encode("cp1251"), content_type, asked=FETCH, mode="mend")
    assert (made.body, headers["Content-Type"]) == (text.encode(), "application/json; charset=UTF-8")
    assert planned(text.encode("cp1251"), content_type, mode="mend")[0].body is None


def saved_name(written, **known):
    from email.message import EmailMessage

    disposition = b'attachment; filename="%b"' % written
    made, headers = planned(b"%PDF-", "application/pdf", sent={"Content-Disposition": disposition}, **known)
    assert made.body is None
    extended = [part for part in headers["Content-Disposition"].split("; ") if part.startswith("filename*=")]
    message = EmailMessage()
    message["Content-Disposition"] = "; ".join(["attachment", *extended])
    return message.get_filename()


@pytest.mark.parametrize(
    ("name", "codec", "counts"),
    [
        ("会議の予定表.pdf", "sjis", {}),
        ("時刻表", "sjis", {"Shift_JIS": 3}),  # Its last byte is a backslash.
        ("产品目录.zip", "gbk", {"GBK": 3}),
        ("Прайс лист.xls", "cp1251", {}),
    ],
)
def test_a_legacy_file_name_gets_a_readable_twin(name, codec, counts):
    raw = name.encode(codec)
    escaped = b"".join(b"%%%02X" % byte if byte > 127 else bytes([byte]) for byte in raw)
    assert saved_name(raw, counts=counts) == saved_name(escaped, counts=counts) == name


@pytest.mark.parametrize(
    "written",
    [
        b"plain.txt",
        b"50%de.txt",
        "Прайс.xls".encode(),
        b"%CF%F0%E0%E9%F1%2F%EB%E8%F1%F2.txt",
        b"%CF%F0%E0%E9%F1%0A%EB%E8%F1%F2.txt",
        b"%CF%F0%E0%E9%F1%2Eexe",
        b"%CF%F0%E0%E9%F1.%65xe",
    ],
)
def test_a_name_stays_a_name(written):
    assert saved_name(written, counts={"windows-1251": 3}) is None


LOOK_ALIKES = {
    "ISO-8859-15": (
        "Le marché ouvre très tôt le matin, près de l'église. ",
        "Une douzaine d'œufs coûte 4 €, ma sœur.",
    ),
    "KOI8-U": (RUSSIAN + " ", "Її сім'я живе у Києві, і діти їздять до школи."),
}


@given(st.sampled_from(list(LOOK_ALIKES)), st.integers(0, 3000))
def test_a_compressed_body_gets_the_answer_of_the_plain_one(encoding, repeats):
    common, telling = LOOK_ALIKES[encoding]
    body = f"<p>{common * repeats}<p>{telling}".encode(encoding)
    plain, zipped = planned(body)[0], planned(gzip.compress(body, 1), sent={"Content-Encoding": "gzip"})[0]
    assert plain[:4] == zipped[:4]
    assert plain.charset == encoding


@pytest.mark.parametrize("known", [{"counts": {"KOI8-R": 3}}, {"referrer": "KOI8-R"}])
def test_a_slow_ascii_start_takes_its_surroundings_label_only_in_html(known):
    start = b"<html><head></head><body><p>Timetable of the ferry"
    assert charset(start, "text/html", asked=CHROMIUM | LINK, waited=3, **known) == "KOI8-R"
    assert charset(start, "text/plain", asked=CHROMIUM | LINK, waited=3, **known) is None
