"""The pure rules: who reads a response, what is known of its site, and how much of it has come."""

import gzip
import math
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unbake._response.exchange import by_name, read_exchange
from unbake._response.rules import plan
from unbake._response.site import Parent, Record, RecordEntry, SiteContext
from unbake._web.content_codings import Body, read_body

RUSSIAN = "Летом паром ходит через реку каждый час, а зимой жители добираются до города по льду."
JAPANESE = "図書館は毎週月曜日がお休みで、夏の間は夜の八時まで開いています。"
CHROMIUM, FIREFOX = {"User-Agent": "Mozilla/5.0 Chrome/156"}, {"User-Agent": "Mozilla/5.0 Firefox/153"}
NAVIGATION = {"Accept": "text/html,application/xhtml+xml", "Upgrade-Insecure-Requests": "1"}
LINK = NAVIGATION | {"Referer": "http://a.test/"}
FRAME = CHROMIUM | {"Sec-Fetch-Dest": "iframe", "Sec-Fetch-Site": "same-origin"}
FETCH = CHROMIUM | {"Accept": "*/*"}


def fields_of(headers):
    return [
        (name.encode(), value if isinstance(value, bytes) else value.encode())
        for name, value in headers.items()
    ]


def planned(
    body,
    content_type="text/html",
    *,
    asked=(),
    sent=(),
    status=200,
    path="/",
    waited=None,
    mode="repair",
    counts=(),
    referrer=None,
    referrer_may_declare=None,
    **known,
):
    """The plan and the headers that go out. With `waited`, more of the body is to come.

    `counts` are the site's pages with no label, by encoding.
    """
    pages = {f"{name}{n}": RecordEntry("", name) for name in counts for n in range(counts[name])}
    known.setdefault("record", Record(pages))
    if referrer or referrer_may_declare is not None:
        known["parent"] = Parent(referrer, bool(referrer_may_declare))
    fields = fields_of({"Content-Type": content_type, **dict(sent)})
    exchange = read_exchange(status, by_name(fields), by_name(fields_of(dict(asked))), path)
    read = read_body(Body(body, "end" if waited is None else "unarrived"), exchange.codings, 8 << 20)
    made = plan(exchange, read, SiteContext(mode, 0.3, **known), math.inf if waited is None else waited)
    return made, {name.decode(): value.decode("latin-1") for name, value in made.edited(fields)}


def record(*entries):
    return Record({str(number): RecordEntry(*entry) for number, entry in enumerate(entries)})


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
        ({"User-Agent": "curl/8", "Accept": "*/*"}, "text/html", False),
        (FIREFOX | LINK, "text/html", False),
        ({"Sec-Fetch-Dest": "script"}, "text/html", False),
    ],
)
def test_only_what_is_about_to_be_shown_is_transcoded(asked, content_type, is_transcoded):
    made, _ = planned(RUSSIAN.encode("cp855"), content_type, asked=asked)
    assert made.body == (RUSSIAN.encode() if is_transcoded else None)


@pytest.mark.parametrize(
    ("start", "content_type", "mode", "asked", "patience"),
    [
        (b"", "text/html; charset=utf-8", "fill", {}, 10),
        (b"<meta charset=gbk>", "text/html", "fill", {}, 0.02),
        (b"<p>" + JAPANESE.encode("sjis"), "text/html", "fill", {}, 0),
        (b"<html><head>", "text/html", "fill", {}, 3),
        (b"<body>Top \xbb Links \xa9 2004", "text/html", "fill", {}, 3),
        (b"<title>" + RUSSIAN.encode("koi8-r"), "text/html", "fill", {}, 3),
        (b"<p>" + RUSSIAN.encode("cp1251"), "text/html", "fill", {}, 0.25),
        (b"<p>", "text/html; charset=latin1", "repair", {}, 3),
        (b"<div id=app>", "text/html; charset=utf-8", "repair", CHROMIUM | LINK, 0.02),
        (b"<meta charset=utf-8><div id=app>", "text/html", "mend", CHROMIUM | LINK, 0.02),
        (b"<p>" + RUSSIAN.encode(), "text/html; charset=utf-8", "repair", {}, 0),
        (f"<meta charset=utf-8><p>{RUSSIAN.encode().decode('latin-1')}".encode(), "text/html", "mend", {}, 3),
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


@pytest.mark.parametrize("start", [b"<head></head><body>", b"<body>Top \xbb Links \xa9 2004", b'{"price": '])
@pytest.mark.parametrize("encoding", ["windows-1251", "UTF-8"])
def test_a_page_that_runs_out_of_time_with_no_sure_text_goes_untouched(start, encoding):
    assert planned(start, counts={encoding: 3}, referrer=encoding, waited=3)[0].action == "untouched"


def test_an_ascii_page_follows_its_site_only_into_a_legacy_encoding_that_all_its_pages_have():
    form, site = b"<form></form>", {"Shift_JIS": 1}
    assert charset(form, counts=site) == charset(form, counts=site, asked=FRAME) == "Shift_JIS"
    assert charset(form, record=record(("EUC-JP", "EUC-JP"))) == "EUC-JP"
    declared = {"referrer": "UTF-8", "referrer_may_declare": True}
    assert charset(form, counts={"UTF-8": 9}, asked=CHROMIUM | LINK, **declared) is None
    assert charset(form, counts={"ISO-2022-JP": 9}) is None
    assert charset(form, counts={"Shift_JIS": 9, "EUC-JP": 1}, referrer="Shift_JIS") is None
    assert charset(form, record=record(("", "Shift_JIS"), ("UTF-8", None))) is None
    assert charset(form, counts=site, asked=FETCH) is None
    assert charset(form, "application/xhtml+xml", counts=site) is None


def test_symbols_alone_do_not_decide_how_forms_and_frames_are_read():
    for part in (b"<frameset><frame src=menu.html></frameset>", b"<FORM action=post.cgi></FORM>"):
        page = b"<title>Copyright \xa9 1999</title>" + part
        assert charset(page) is None
        assert charset(page, counts={"windows-1251": 2}) == "windows-1251"
    assert charset(b"<p>It\x92s all text") == "windows-1252"


@pytest.mark.parametrize(
    ("content_type", "details", "teaches"),
    [
        ("text/html", {}, True),
        ("text/html", {"status": 404}, False),
        ("text/html", {"asked": FETCH}, False),
        ("application/rss+xml", {}, False),
        ("application/json", {}, False),
        ("text/plain", {}, False),
    ],
)
def test_only_pages_teach_their_site(content_type, details, teaches):
    assert planned(JAPANESE.encode("sjis"), content_type, **details)[0].entry == (
        ("", "Shift_JIS") if teaches else None
    )


def test_a_few_symbols_teach_a_site_nothing_new():
    page = b"<p>Copyright \xa9 2004 by the owners of this site"
    assert planned(page, counts={"windows-1251": 3})[0].entry is None
    assert planned(page)[0].entry == ("", None)


def test_a_frame_leaves_its_parents_declaration_only_on_good_evidence():
    frame = {"asked": FRAME, "referrer": "KOI8-R", "referrer_may_declare": True}
    assert charset("<p>© 2004".encode("koi8-r"), **frame) == "KOI8-R"
    assert charset("<p>Да<form>".encode("cp1251"), **frame) is None
    assert charset(RUSSIAN.encode("cp1251"), **frame) == "windows-1251"
    assert charset(b"<p>A visit to the caf\xe9 is nice", **frame | {"referrer": "UTF-8"}) == "windows-1252"


@pytest.mark.parametrize(
    ("text", "encoding", "parent"),
    [
        ("Поиск", "windows-1251", None),
        ("次へ", "Shift_JIS", None),
        ("Our café", "windows-1252", "windows-1251"),
    ],
)
def test_a_frame_under_a_guess_is_judged_by_itself(text, encoding, parent):
    body = f"<a href=/>{text}</a>".encode(encoding)
    assert charset(body, asked=FRAME, referrer=parent, referrer_may_declare=False) == encoding


@pytest.mark.parametrize(
    ("content_type", "source"),
    [
        ("text/javascript", 'var url = "http://a.test/", ok = "{}"; // {}\n'),
        ("text/javascript", "say('/* {}'); /* it's \n {} */"),
        ("text/css", 'a {{ background: url(//a.test/b.png); content: "{}" }} /* {} */'),
    ],
)
def test_comments_do_not_decide_a_scripts_label(content_type, source):
    start, middle, end = source.format("\0", "\0").encode().split(b"\0")

    def label(string, comment, **known):
        return charset(start + string + middle + comment + end, content_type, **known)

    long_comment = (JAPANESE * 9).encode("euc_jp")
    assert label("はい".encode(), long_comment) == "UTF-8"
    assert label("はい".encode(), long_comment, referrer="UTF-8", referrer_may_declare=True) is None
    assert label(b"yes", long_comment) is None
    assert label(RUSSIAN.encode("cp1251"), (JAPANESE * 9).encode()) == "windows-1251"


def test_a_utf8_comment_does_not_refute_the_label_of_a_slow_script():
    start = f"/* {RUSSIAN} */ say('".encode()
    assert charset(start, "text/javascript; charset=koi8-r", mode="repair", waited=3) is None


def test_a_pages_comments_only_choose_among_the_encodings_that_its_text_leaves_open():
    comment = f"<!-- {RUSSIAN * 3} -->"
    assert charset(comment.encode() + "<p>Schöne Grüße".encode("cp1252")) == "windows-1252"
    assert charset(comment.encode("koi8-r") + "<p>Schöne Grüße".encode()) == "UTF-8"
    assert charset(comment.encode() + b"<form></form>") is None
    assert charset(f'<script><!--\nsay("{RUSSIAN}")//--></script>'.encode("koi8-r")) == "KOI8-R"


@pytest.mark.parametrize("counts", [{}, {"windows-1251": 2}, {"KOI8-R": 2}])
def test_a_mixed_page_gets_the_encoding_of_its_template(counts):
    page = "<h1>Отзывы читателей</h1><form></form>".encode("cp1251") + f"<p>{RUSSIAN}".encode() * 9
    made, _ = planned(page, asked=CHROMIUM | LINK, counts=counts)
    assert (made.charset, made.flag, made.entry) == ("windows-1251", "mendable", ("", "windows-1251"))


@pytest.mark.parametrize(
    ("page", "label"),
    [
        (b"<FRAMESET><FRAME src=menu.htm></FRAMESET>", None),
        (b"<iframe src=news.htm></iframe>", None),
        (b"<iframe src=news.htm></iframe><FORM></FORM>", "EUC-KR"),
    ],
)
def test_an_ascii_page_does_not_force_its_sites_encoding_on_frames_for_nothing(page, label):
    assert charset(page, asked=CHROMIUM | LINK, counts={"EUC-KR": 3}) == label


def test_an_ascii_form_does_not_follow_a_site_that_its_parent_disagrees_with():
    frame = {"asked": FRAME, "counts": {"KOI8-R": 2}, "referrer_may_declare": False}
    assert charset(b"<form></form>", **frame, referrer="KOI8-R") == "KOI8-R"
    assert charset(b"<form></form>", **frame, referrer="windows-1250") is None


def test_a_doubtful_label_is_kept_from_a_form_but_not_from_text():
    text = "<p>Şu an".encode("cp1254")
    made, _ = planned(text, asked=CHROMIUM | LINK)
    assert (made.action, made.flag) == ("labelled", "unsure")
    assert charset(text + b"<form></form>", asked=CHROMIUM | LINK) is None


def test_a_first_line_that_does_not_decode_shows_another_encoding():
    page = "<p>£ 9</p><form></form>".encode("cp1252") + f"<p>{JAPANESE}".encode("euc-jp") * 3
    assert charset(page, asked=CHROMIUM | LINK) is None


def test_a_form_that_is_left_to_the_browsers_guess_is_not_mended():
    page = b"<p>\xa9 1999<p>Le caf&Atilde;&copy; est ferm&Atilde;&copy; en &Atilde;&copy;t&Atilde;&copy;."
    assert planned(page, asked=CHROMIUM | LINK, mode="mend")[0].action == "mended"
    assert planned(page + b"<form></form>", asked=CHROMIUM | LINK, mode="mend")[0].action == "untouched"


def test_a_slow_script_waits_for_its_text_only_where_it_would_inherit_our_label():
    def wait_until(referrer_may_declare):
        asked = CHROMIUM | {"Sec-Fetch-Dest": "script"}
        known = {"referrer": "UTF-8", "referrer_may_declare": referrer_may_declare}
        return planned(b"var a = 1;", "text/javascript", asked=asked, waited=5, **known)[0].wait_until

    assert (wait_until(False), wait_until(True)) == (10, 0)


def test_an_ascii_form_in_a_frame_does_not_inherit_a_utf8_label_of_ours():
    frame = {"asked": FRAME, "referrer": "UTF-8", "counts": {"UTF-8": 1}}
    assert charset(b"<form></form>", **frame, referrer_may_declare=False) == "windows-1252"
    assert charset(b"<form></form>", **frame, referrer_may_declare=True) is None


def test_a_site_does_not_overrule_bytes_that_are_sure():
    assert charset("<p>ąsotis ir ąžuolas".encode("cp1257"), counts={"EUC-JP": 9}) == "windows-1257"
    assert charset("<p>® Acme".encode("euc_jp"), counts={"ISO-8859-15": 9}) in ("EUC-JP", None)


def test_a_script_never_inherits_a_label_of_ours_that_garbles_it():
    under_our_label = {"referrer": "UTF-8", "referrer_may_declare": False}
    assert charset(b'a = "\xe9t\xe9"', "text/javascript", **under_our_label) == "windows-1252"


def test_a_thin_script_is_not_labelled_with_what_it_would_inherit_from_us():
    under_our_label = {"referrer": "windows-1251", "referrer_may_declare": False}
    assert charset('a = "§ 12"'.encode("iso8859_5"), "text/javascript", **under_our_label) is None
    assert (
        charset(f'a = "{RUSSIAN}"'.encode("cp1251"), "text/javascript", **under_our_label) == "windows-1251"
    )


@pytest.mark.parametrize("content_type", ["text/x-component", "text/html", "text/plain", "text/csv"])
def test_utf8_needs_no_label_for_fetch(content_type):
    assert planned(RUSSIAN.encode(), content_type, asked=FETCH)[0].action == "untouched"


@pytest.mark.parametrize("content_type", ["text/html", "text/html; charset=ibm855"])
def test_a_program_gets_the_bytes_and_a_true_label(content_type):
    made, headers = planned(RUSSIAN.encode("cp855"), content_type, asked={"User-Agent": "Wget/1.21"})
    assert (made.body, headers["Content-Type"]) == (None, "text/html; charset=IBM855")


@pytest.mark.parametrize(
    ("disposition", "is_saved"),
    [("Atachment", True), ("save; filename=a.txt", True), ("INLINE", False), ("filename=a.txt", False)],
)
def test_every_unknown_disposition_is_an_attachment(disposition, is_saved):
    sent = {"Content-Disposition": disposition}
    made, _ = planned(RUSSIAN.encode("cp855"), "text/plain", asked=CHROMIUM | LINK, sent=sent)
    assert (made.body is None) == is_saved


def test_a_page_that_a_service_worker_passes_on_is_labelled():
    asked = CHROMIUM | {"Sec-Fetch-Dest": "empty", "Sec-Fetch-Mode": "navigate"}
    assert charset(RUSSIAN.encode(), asked=asked) == "UTF-8"
    assert charset(f'a("{RUSSIAN}")'.encode(), "text/javascript", asked=asked | {"Sec-Fetch-Mode": "no-cors"})


@pytest.mark.parametrize("mode", ["repair", "mend"])
@pytest.mark.parametrize(
    ("label", "own", "foreign"),
    [
        ("UTF-8", "Sign in", "<p>£ 5".encode("cp1252")),
        ("UTF-8", "Größe wählen", f"<p>{RUSSIAN}".encode("cp1251") * 5),
        ("KOI8-R", "Отзывы читателей", f"<p>{RUSSIAN}".encode() * 30),
        ("windows-1251", "Отзывы читателей", f"<p>{RUSSIAN}".encode("koi8-r") * 30),
    ],
    ids=["symbol", "footer", "utf-8 posts", "legacy posts"],
)
def test_a_page_that_is_partly_right_keeps_the_encoding_of_its_forms(mode, label, own, foreign):
    start = f"<h1>{own}</h1><form></form>".encode(label)
    made, _ = planned(start + foreign, f"text/html; charset={label}", mode=mode, asked=CHROMIUM | LINK)
    assert made.charset is None
    if made.body:
        assert made.body.startswith(start)
    else:
        assert (made.action, made.encoding) == ("untouched", label)


def test_a_304_loses_a_content_type_that_would_undo_our_label():
    def sent_type(content_type, **known):
        return planned(b"", content_type, status=304, **known)[1].get("Content-Type")

    assert sent_type("text/html", has_changed_labels=True) is None
    assert sent_type("text/html; charset=latin1", has_changed_labels=True, mode="repair") is None
    assert (
        sent_type("text/html; charset=latin1", has_changed_labels=True, mode="fill")
        == "text/html; charset=latin1"
    )
    assert sent_type("text/html") == "text/html"


@pytest.mark.parametrize(
    ("path", "asked", "disposition"),
    [
        ("/pub/" + quote("Смета 2.zip", encoding="cp1251"), CHROMIUM | LINK, quote("Смета 2.zip")),
        ("/pub/" + quote("Смета.zip"), CHROMIUM | LINK, None),
        ("/" + quote("Смета", encoding="cp1251") + "/a.zip", CHROMIUM | LINK, None),
        ("/" + quote("Смета/план.zip", "", "cp1251"), CHROMIUM | LINK, None),
        ("/pub/" + quote("Смета.zip", encoding="cp1251"), {"User-Agent": "Wget/1.21"}, None),
    ],
)
def test_a_legacy_name_in_a_links_url_is_given_to_the_browser(path, asked, disposition):
    _, headers = planned(b"PK", "application/zip", asked=asked, path=path, referrer="windows-1251")
    assert headers.get("Content-Disposition") == (disposition and f"inline; filename*=UTF-8''{disposition}")


@pytest.mark.parametrize("asked", [{}, FETCH, CHROMIUM, CHROMIUM | LINK])
@pytest.mark.parametrize(
    ("content_type", "document"),
    [
        ("text/html", '<meta charset="{}"><p>{}'),
        ("text/csv", "{:.0};{}"),
        ("text/plain; charset=koi8-r", "{:.0}{}"),
        ("application/rss+xml", '<?xml version="1.0" encoding="{}"?><rss>{}</rss>'),
        ("text/css", '@charset "{}"; /* {} */'),
        ("application/json", '{:.0}["{}"]'),
    ],
)
def test_with_utf8_every_client_gets_utf8(asked, content_type, document):
    asked = {} if content_type == "text/css" else asked  # A browser gets a label for it.
    made, headers = planned(
        document.format("koi8-r", RUSSIAN).encode("koi8-r"), content_type, asked=asked, to_utf8=True
    )
    assert made.body == document.format("utf-8", RUSSIAN).encode()
    assert headers["Content-Type"].endswith("; charset=UTF-8")


def test_with_utf8_the_mode_says_which_labels_are_believed_and_some_bodies_keep_their_bytes():
    body = RUSSIAN.encode("cp1251")

    def delivered(data=body, content_type="text/plain", **details):
        return planned(data, content_type, to_utf8=True, **details)[0].body

    assert delivered(content_type="text/plain; charset=koi8-r", mode="fill") == body.decode("koi8-r").encode()
    assert delivered(content_type="text/plain; charset=koi8-r", mode="repair") == RUSSIAN.encode()
    assert delivered(sent={"Content-Disposition": "attachment"}) is None
    assert delivered(asked={"Range": "bytes=0-"}) is None
    assert delivered(b"\x89PNG\r\n\x1a\n" + body) is delivered(body * 100_000) is None
    assert delivered(b"#!/bin/sh\n" + body * 40 + gzip.compress(body)) is None
    assert planned(body, "text/plain", to_utf8=True, asked=FETCH, waited=5)[0].wait_until == 30
    assert planned(body, "text/plain", to_utf8=True, waited=30)[0].charset == "windows-1251"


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


def test_a_true_label_stands_though_only_a_pasted_footer_tells_it_from_windows_1252():
    # In ISO-8859-15 the footer's "è" reads "Ãš", and in windows-1252 "Ã¨". The site's own text reads alike.
    own = "<p>Le marché ouvre très tôt, même en été, près de l'église.</p>" * 6
    page = f"<title>Marché d'été</title>{own}<form></form>".encode("iso8859-15")
    page += "<p>Dernière mise à jour après la fête, réalisée à Genève.</p>".encode()
    made, _ = planned(page, "text/html; charset=ISO-8859-15", asked=CHROMIUM | NAVIGATION)
    assert (made.action, made.flag) == ("untouched", "mendable")
