"""The table of rules, on buffered responses."""

import gzip

import http_sf
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proxy.kit import CHINESE, JAPANESE, POLISH, RUSSIAN, page, reply
from unbake._response.exchange import VARY
from unbake._web import media_types
from unbake_proxy._log import actions

CP1251 = page(RUSSIAN, "cp1251")
SHOWN = {"Sec_Fetch_Dest": "document"}
with_hooks = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


def outcome(flow):
    """A response that is neither changed nor flagged has no note."""
    note = flow.metadata.get("unbake", {"action": "untouched", "flag": None})
    return note["action"], note["flag"], flow.response.headers.get("content-type")


def is_untouched(flow, sent):
    fields = tuple((name.encode(), value.encode()) for name, value in sent.headers)
    return (flow.response.headers.fields, flow.response.raw_content) == (fields, sent.body)


def pin(hooks, site, encoding):
    with hooks.addon.site_log.synced() as store:
        actions.pin(store, site, encoding)


@pytest.mark.parametrize(
    "essence", ["text/html", "text/plain", "text/csv", "application/xhtml+xml", "application/rss+xml"]
)
def test_unlabelled_text_gets_a_charset_and_keeps_its_bytes(hooks, essence):
    flow = hooks.respond(reply(CP1251, essence))
    assert outcome(flow) == ("labelled", None, f"{essence}; charset=windows-1251")
    assert flow.response.raw_content == CP1251
    assert flow.metadata["unbake"]["language"] == "ru"
    assert flow.comment.startswith("unbake: windows-1251 ")


@pytest.mark.parametrize("mode", ["fill", "repair"])
@pytest.mark.parametrize(
    "sent",
    [
        reply(CP1251, "text/html; charset=CP1251"),
        reply(page(RUSSIAN, "cp1251", '<meta charset="windows-1251">')),
        reply(page(RUSSIAN, "cp1251", '<meta charset="windows-1251">'), "text/html; charset=koi-8-r"),
        reply(page(RUSSIAN, "utf-8-sig"), "text/html; charset=gbk"),
        reply(page(RUSSIAN, "utf-16")),
        reply(page("Plain ASCII", "ascii")),
        reply(page("Plain ASCII", "ascii"), "text/html; charset=gbk"),
        reply(b"\x89PNG\r\n\x1a\n" + bytes(range(256))),
        reply(b""),
        reply(f'{{"a": "{RUSSIAN}"}}'.encode(), "application/json"),
        reply(CP1251, "text/plain; charset=x-user-defined"),
        reply(CP1251, "text/event-stream"),
        reply(CP1251, None, X_Content_Type_Options="nosniff"),
        reply(CP1251, Content_Disposition="Attachment; filename=a.html"),
    ],
)
def test_what_works_is_left_alone(hooks, mode, sent):
    hooks.configure(unbake_mode=mode)
    flow = hooks.respond(sent)
    assert is_untouched(flow, sent)
    assert outcome(flow)[:2] == ("untouched", None)


def test_what_is_not_text_is_not_even_logged(hooks):
    sent = reply(CP1251, "image/png")
    flow = hooks.respond(sent)
    assert is_untouched(flow, sent)
    assert not flow.metadata


@pytest.mark.parametrize(
    ("sent", "right"),
    [
        (reply(CP1251, "text/html; charset=ISO-8859-1"), "windows-1251"),
        (reply(page(CHINESE, "utf-8", '<meta charset="gb2312">')), "UTF-8"),
        (reply(page(POLISH, "iso8859-2"), "text/html; charset=utf-8"), "ISO-8859-2"),
        (reply(page(RUSSIAN, "koi8-r", '<meta charset="koi8-r">'), "text/html; charset=latin1"), "KOI8-R"),
        (reply(page("Plain ASCII, and a good deal of it", "ascii"), "text/html; charset=utf-16"), "UTF-8"),
    ],
)
def test_a_false_label_is_suspect_in_fill_and_corrected_in_repair(hooks, sent, right):
    hooks.configure(unbake_mode="fill")
    flow = hooks.respond(sent)
    assert is_untouched(flow, sent)
    assert outcome(flow)[:2] == ("untouched", "suspect")
    hooks.configure(unbake_mode="repair")
    assert outcome(hooks.respond(sent)) == ("corrected", "suspect", f"text/html; charset={right}")


@pytest.mark.parametrize(
    "sent",
    [
        reply(CP1251, "text/html; charset=cp-1251"),
        reply(page(RUSSIAN, "cp1251", "<meta charset=“windows-1251”>")),
    ],
)
def test_a_mistyped_label_is_no_label_to_a_browser(hooks, sent):
    assert outcome(hooks.respond(sent)) == ("labelled", "suspect", "text/html; charset=windows-1251")


def test_observe_logs_and_changes_nothing(hooks, host):
    hooks.configure(unbake_mode="observe")
    pin(hooks, host, "GBK")
    for sent in (reply(CP1251), reply(page(CHINESE, "hz"))):
        for site in (None, host):
            flow = hooks.respond(sent, host=site)
            assert is_untouched(flow, sent)
            assert outcome(flow)[0] == "observed"


def test_an_unsure_guess_is_left_to_the_browser(hooks):
    hooks.configure(unbake_min_confidence="0.9999")
    assert outcome(hooks.respond(reply(b"<p>\xb9</p>"))) == ("untouched", "unsure", "text/html")
    hooks.configure(unbake_min_confidence="0")
    assert outcome(hooks.respond(reply(b"<p>\xb9</p>")))[:2] == ("labelled", "unsure")


@pytest.mark.parametrize(
    ("essence", "asked"),
    [("text/javascript", {}), ("text/css", {}), ("text/plain", {"Sec_Fetch_Dest": "script"})],
)
def test_sure_scripts_and_styles_are_labelled(hooks, host, essence, asked):
    sent = reply(f'/* x */ a = "{CHINESE}";'.encode("gbk"), essence)
    flow = hooks.respond(sent, host=host, **asked)
    assert outcome(flow) == ("labelled", None, f"{essence}; charset=GBK")
    assert flow.response.raw_content == sent.body
    assert hooks.addon.site_log.history(f"{host}:80").record.counts == {}
    weak = reply('a = "© 2004";'.encode("cp1251"), essence)
    assert is_untouched(hooks.respond(weak, **asked), weak)


def test_json_that_is_not_utf8_is_labelled_but_teaches_nothing(hooks, host):
    flow = hooks.respond(reply(f'["{CHINESE}"]'.encode("gbk"), "application/json"), host=host)
    assert outcome(flow)[2] == "application/json; charset=GBK"
    assert hooks.addon.site_log.history(f"{host}:80").record.counts == {}


@pytest.mark.parametrize(
    ("start", "path", "added"),
    [
        ("  <HTML>", "/", "text/html; charset=windows-1251"),
        ("", "/notes", "text/plain; charset=windows-1251"),
        ("a <script>b</script>", "/notes.txt", "text/plain; charset=windows-1251"),
        ("<span>", "/", None),
        ("", "/page.html", None),
        ("%!PS ", "/", None),
    ],
)
def test_a_type_is_added_only_where_browsers_would_sniff_it(hooks, start, path, added):
    assert outcome(hooks.respond(reply((start + RUSSIAN).encode("cp1251"), None), path=path))[2] == added


@pytest.mark.parametrize("content_type", ["text/html", "text/html; charset=hz-gb-2312"])
def test_transcoding_keeps_the_headers_true(hooks, content_type):
    body = gzip.compress(page(CHINESE, "hz"))
    stale = {"Content_Encoding": "gzip", "Content_Digest": "sha-256=:x:", "Accept_Ranges": "bytes"}
    stale["Last_Modified"] = "Sat, 01 May 2004 10:00:00 GMT"
    flow = hooks.respond(
        reply(body, content_type, Content_Length=str(len(body)), ETag='"a"', **stale), **SHOWN
    )
    utf8 = page(CHINESE, "utf-8")
    assert flow.response.raw_content == utf8
    assert dict(flow.response.headers) == {
        "Content-Type": "text/html; charset=UTF-8",
        "Content-Length": str(len(utf8)),
        "Vary": VARY.decode(),
        "Unbake-Original-Content-Type": content_type,
    }


@pytest.mark.parametrize(
    "sent",
    [
        reply(page(RUSSIAN, "cp855"), Cache_Control="public, No-Transform"),
        reply(page(RUSSIAN, "cp855"), "text/javascript"),
        reply(gzip.compress(page(RUSSIAN * 9, "cp855"))[:-9], Content_Encoding="gzip"),
    ],
)
def test_a_body_that_must_not_change_is_not_transcoded(hooks, sent):
    hooks.configure(unbake_mode="repair")
    assert is_untouched(hooks.respond(sent, **SHOWN), sent)


def test_utf32_is_transcoded_in_spite_of_its_bom(hooks):
    assert hooks.respond(reply(page(RUSSIAN, "utf-32")), **SHOWN).response.raw_content == page(
        RUSSIAN, "utf-8"
    )


def test_text_behind_megabytes_of_compressed_script_is_found(hooks):
    body = gzip.compress(page(JAPANESE, "euc_jp", f"<script>{'f(1);' * 600_000}</script>"))
    assert outcome(hooks.respond(reply(body, Content_Encoding="gzip")))[2] == "text/html; charset=EUC-JP"


def test_a_short_page_follows_its_site_and_a_clear_one_does_not(hooks, host):
    short = reply("<p>š</p>".encode("cp1257"))
    lithuanian = "Vakar vakare miestelyje atidaryta nauja biblioteka, į kurią žmonės atnešė savo knygų."
    alone = outcome(hooks.respond(short))[2]
    for _ in range(3):
        hooks.respond(reply(page(lithuanian, "cp1257"), "text/html; charset=windows-1257"), host=host)
    assert alone != outcome(hooks.respond(short, host=host))[2] == "text/html; charset=windows-1257"
    assert outcome(hooks.respond(reply(page(CHINESE, "gbk")), host=host))[2] == "text/html; charset=GBK"


def test_a_pin_beats_everything_but_a_bom(hooks, host):
    pin(hooks, host, "koi8r")
    for sent, flag in (
        (reply(CP1251), None),
        (reply(b"ascii"), None),
        (reply(CP1251, "text/html; charset=windows-1251"), "suspect"),
        (reply(page(RUSSIAN, "utf-8")), "suspect"),
    ):
        assert outcome(hooks.respond(sent, host=host)) == ("pinned", flag, "text/html; charset=KOI8-R")
    marked = reply(page(RUSSIAN, "utf-8-sig"))
    assert is_untouched(hooks.respond(marked, host=host), marked)


def test_a_pin_can_leave_alone_or_transcode(hooks, host):
    pin(hooks, host, "Leave alone")
    pin(hooks, f"{host}/dos/", "cp850")
    assert is_untouched(hooks.respond(reply(CP1251), host=host), reply(CP1251))
    assert (
        hooks.respond(reply(b"\x82t\x82"), host=host, path="/dos/a", **SHOWN).response.raw_content
        == "été".encode()
    )


def test_a_fault_lets_the_response_pass_with_one_line(hooks, monkeypatch, caplog):
    monkeypatch.setattr("unbake_proxy._flow.response.with_added", lambda *_: 1 / 0)
    sent = reply(page(CHINESE, "hz"), ETag='"a"')
    assert is_untouched(hooks.respond(sent), sent)
    assert ["ZeroDivisionError" in message for message in caplog.messages] == [True]


def test_a_large_compressed_page_teaches_its_site_once(hooks, host):
    body = gzip.compress(page(RUSSIAN * 2000, "cp855"))
    assert outcome(hooks.respond(reply(body, Content_Encoding="gzip"), host=host, **SHOWN))[0] == "transcoded"
    assert hooks.addon.site_log.history(f"{host}:80").record.counts == {"IBM855": 1}


def test_changed_and_doubtful_flows_are_marked(hooks):
    sent = (reply(CP1251), reply(CP1251, "text/html; charset=latin1"), reply(b"<p>\xb9</p>"), reply(b"ascii"))
    assert [hooks.respond(each).marked for each in sent] == [":pencil2:", ":pencil2:", ":question:", ""]


def test_the_log_has_the_label_as_it_was_written(hooks):
    for sent in (reply(CP1251, "text/html; charset=Win-1251"), reply(b"<META CHARSET='Win-1251'>" + CP1251)):
        assert hooks.respond(sent).metadata["unbake"]["label"] == "Win-1251"


def test_a_page_that_mending_would_help_is_flagged_and_a_sites_mode_mends_it(hooks, host):
    twice = page(POLISH.encode().decode("latin-1"), "utf-8", "<meta charset=utf-8>")
    assert outcome(hooks.respond(reply(twice), host=host))[:2] == ("untouched", "mendable")
    pin(hooks, host, "mend")
    flow = hooks.respond(reply(twice), host=host)
    assert outcome(flow)[:2] == ("mended", None)
    assert flow.response.raw_content == page(POLISH, "utf-8", "<meta charset=utf-8>")


def test_a_script_needs_no_label_under_a_page_that_declares_its_encoding(hooks, host):
    def script_type(referrer, site=host):
        sent = reply(f'say("{RUSSIAN}")'.encode(), "text/javascript")
        return outcome(hooks.respond(sent, host=site, path="/a.js", Host=site, Referer=referrer))[2]

    hooks.respond(reply(b"<meta charset=utf-8>"), host=host, path="/new?a", Host=host)
    assert (
        script_type(f"http://{host}/new?a") == script_type(f"http://{host}/", "cdn.test") == "text/javascript"
    )
    hooks.respond(reply(b"<p>Old"), host=host, path="/old", Host=host)
    assert script_type(f"http://{host}/new?a") == "text/javascript"
    assert script_type(f"http://{host}/old") == "text/javascript; charset=UTF-8"


def test_a_304_keeps_its_content_type_until_the_site_has_a_label_of_ours(hooks, host):
    not_modified = reply(b"", status=304)
    assert is_untouched(hooks.respond(not_modified, host=host), not_modified)
    hooks.respond(reply(CP1251), host=host)
    assert "content-type" not in hooks.respond(not_modified, host=host).response.headers


def test_a_change_leaves_a_trace_that_the_server_cannot_forge(hooks):
    forged = {"Unbake_Original_Content_Type": "text/lie", "UNBAKE_Decision": "action=1"}
    headers = hooks.respond(reply(CP1251, "TEXT/html", **forged)).response.headers
    assert headers.items() >= {("Unbake-Original-Content-Type", "TEXT/html")} and len(headers) == 2
    assert dict(hooks.respond(reply(b"GIF89a", "image/gif", **forged)).response.headers) == {
        "Content-Type": "image/gif"
    }
    name = 'attachment; filename="%CF%F0%E0%E9%F1%20%EB%E8%F1%F2.xls"'.replace("%20", " ")
    headers = hooks.respond(reply(b"", "application/zip", Content_Disposition=name)).response.headers
    assert headers["Unbake-Original-Content-Disposition"] == name
    assert "Unbake-Original-Content-Type" not in headers


def test_the_decision_header_is_a_structured_dictionary(hooks):
    def decision(sent):
        value = hooks.respond(sent).response.headers["Unbake-Decision"].encode()
        return {name: member[0] for name, member in http_sf.parse(value, tltype="dictionary").items()}

    hooks.configure(unbake_header=True, unbake_utf8=True, unbake_mode="repair")
    found = {"encoding": "windows-1251", "confidence": 1, "language": "ru", "action": "transcoded"}
    assert decision(reply(CP1251)) == found
    assert decision(reply(CP1251, "text/html; charset=utf-8")) == found | {
        "declared": "UTF-8",
        "flag": "suspect",
    }
    sound = decision(reply(page(JAPANESE, "utf-8"), "text/html; charset=utf-8"))
    assert (sound["language"], sound["action"]) == ("ja", "untouched")


def test_the_users_comment_is_kept(hooks):
    flow = hooks.respond(reply(CP1251))
    flow.comment = f"mine\n{flow.comment}"
    hooks.pass_on(flow)
    assert [line[:4] for line in flow.comment.splitlines()] == ["mine", "unba"]


texts = st.builds(
    lambda text, codec, head, cut: page(text[:cut], "utf-8", head).decode().encode(codec, "replace"),
    st.sampled_from([RUSSIAN, CHINESE, JAPANESE, POLISH]),
    st.sampled_from(
        [
            "utf-8",
            "cp1251",
            "gbk",
            "shift_jis",
            "iso8859-2",
            "hz",
            "iso2022_jp",
            "cp855",
            "utf-16-le",
            "utf-32",
        ]
    ),
    st.sampled_from(["", '<meta charset="gbk">', "<meta charset=utf8>", "<meta charset=hz-gb-2312>"]),
    st.integers(0, 100),
)
replies = st.builds(
    lambda body, content_type, is_zipped: (
        reply(gzip.compress(body), content_type, Content_Encoding="gzip", ETag='"x"')
        if is_zipped
        else reply(body, content_type, ETag='"x"')
    ),
    texts | st.binary(max_size=60),
    st.sampled_from(
        [None, "", "text/html", "TEXT/plain;charset=", "text/html; charset=latin1", "text/css", "text/xml"]
    ),
    st.booleans(),
)
modes = st.sampled_from(["fill", "repair"])


@with_hooks
@given(replies, modes)
def test_a_response_changes_only_as_its_decision_says(hooks, sent, mode):
    hooks.configure(unbake_mode=mode)
    flow = hooks.respond(sent, **SHOWN)
    action = outcome(flow)[0]
    flow.response.headers.pop("vary", None)
    assert is_untouched(flow, sent) == (action == "untouched")
    if action in ("labelled", "corrected"):
        assert flow.response.raw_content == sent.body
        kept = [field for field in flow.response.headers.items() if "Content-Type" not in field[0]]
        assert kept == [field for field in sent.headers if field[0] != "Content-Type"]
        assert media_types.parse(outcome(flow)[2]).charset == flow.metadata["unbake"]["encoding"]


@with_hooks
@given(replies, modes)
def test_a_second_pass_changes_nothing(hooks, sent, mode):
    hooks.configure(unbake_mode=mode)
    flow = hooks.respond(sent)
    once = flow.response.get_state()
    hooks.pass_on(flow)
    assert flow.response.get_state() == once


def test_every_garbled_page_of_a_burst_is_flagged_and_has_its_language(hooks, host):
    twice = reply(page(POLISH.encode().decode("latin-1"), "utf-8", "<meta charset=utf-8>"))
    assert {outcome(hooks.respond(twice, host=host))[1] for _ in range(60)} == {"mendable"}
    assert {hooks.respond(reply(CP1251)).metadata["unbake"]["language"] for _ in range(60)} == {"ru"}
