"""Chromium, a real mitmdump and a real server."""

import base64
import json
import threading
from urllib.parse import unquote_to_bytes

import pytest
from playwright.sync_api import expect

from proxy.kit import (
    CHINESE,
    COMPRESS,
    JAPANESE,
    POLISH,
    RUSSIAN,
    SAMPLES,
    fetch,
    logged,
    page,
    reply,
    run_command,
)
from tests.harness.rig import ROOT


def shown(tab, url):
    tab.goto(url)
    return tab.inner_text("body")


def sample_body(sample):
    return (ROOT / "sample_pages" / sample["file"]).read_bytes()


@pytest.mark.parametrize(
    ("server", "is_compressed"),
    [("origin", False), pytest.param("tls_origin", True, marks=pytest.mark.slow)],
)
def test_every_sample_page_shows_its_text(request, proxy, new_tab, host, server, is_compressed):
    origin, tab = request.getfixturevalue(server), new_tab(proxy.url)
    garbled = []
    for number, sample in enumerate(SAMPLES):
        coding = list(COMPRESS)[number % len(COMPRESS)]  # Browsers take Brotli and zstd only over HTTPS.
        body = sample_body(sample)
        answer = reply(COMPRESS[coding](body), Content_Encoding=coding) if is_compressed else reply(body)
        if (
            sample["text"] not in shown(tab, origin.serve(answer, host=host))
            or tab.title() != sample["title"]
        ):
            garbled.append(sample["file"])
    assert garbled == []


def test_chromium_alone_garbles_what_the_proxy_mends(origin, proxy, new_tab):
    url = origin.serve(reply(page(RUSSIAN, "utf-8")))
    assert RUSSIAN not in shown(new_tab(), url)
    assert RUSSIAN in shown(new_tab(proxy.url), url)


@pytest.mark.slow
def test_socks_mode_names_the_site_and_labels(origin, tls_origin, new_proxy, new_tab, host):
    with new_proxy("--mode", "socks5") as proxy:
        tab = new_tab(f"socks5://127.0.0.1:{proxy.port}")
        for server in (origin, tls_origin):
            url = server.serve(reply(page(RUSSIAN, "utf-8")), host=host)
            assert RUSSIAN in shown(tab, url)
            assert "UTF-8" in logged(proxy, url)


@pytest.mark.slow
def test_reverse_mode(origin, new_proxy, new_tab):
    origin.serve(reply(page(RUSSIAN, "utf-8")), path="/reverse")
    with new_proxy("--mode", f"reverse:http://127.0.0.1:{origin.port}") as proxy:
        assert RUSSIAN in shown(new_tab(), f"{proxy.url}/reverse")


def test_a_form_is_still_sent_in_the_pages_encoding(origin, proxy, new_tab, host):
    form = f'{CHINESE}<form><input name="q" value="中"><button>go</button></form>'
    tab = new_tab(proxy.url)
    tab.goto(origin.serve(reply(page(form, "gbk")), host=host))
    tab.click("button")
    tab.wait_for_url("**q=*")
    assert tab.url.endswith("q=%D6%D0")


def test_by_default_a_mislabelled_board_reads_right_and_stores_a_post_right(origin, new_proxy, new_tab):
    posts, lie = (
        [JAPANESE.encode("cp932"), "写真をありがとうございました。".encode()],
        "text/html; charset=UTF-8",
    )

    def board(asked):
        if query := asked[":path"].partition("?text=")[2]:
            posts.append(unquote_to_bytes(query))
        top = "<title>山の掲示板</title><form><input name=text><button>書き込む</button></form>".encode(
            "cp932"
        )
        return reply(top + b"".join(b"<p>%b</p>" % post for post in posts), lie)

    url = origin.serve(board)
    assert JAPANESE not in shown(new_tab(), url)
    with new_proxy() as proxy:
        tab = new_tab(proxy.url)
        assert JAPANESE in shown(tab, url)
        tab.fill("input", "来週も登ります")
        tab.click("button")
        expect(tab.locator("body")).to_contain_text("来週も登ります")
    assert posts[-1] == "来週も登ります".encode("cp932")


def test_a_slow_page_renders_as_it_comes(origin, proxy, new_tab, host):
    start = POLISH
    has_shown_start, has_shown_more = threading.Event(), threading.Event()

    def body():
        yield f"<!doctype html><body><p id=a>{start}</p>{' ' * 2000}".encode("iso8859-2")
        has_shown_start.wait(60)
        yield f"<p id=b>{POLISH}</p>".encode("iso8859-2")
        has_shown_more.wait(60)

    tab = new_tab(proxy.url)
    tab.goto(origin.serve(reply(body()), host=host), wait_until="commit")
    assert tab.inner_text("#a") == start
    has_shown_start.set()
    assert tab.inner_text("#b") == POLISH
    assert tab.evaluate("document.compatMode") == "CSS1Compat"
    has_shown_more.set()


@pytest.mark.slow
def test_pin_and_unpin_hold_on_an_ordinary_reload_of_a_cached_page(origin, proxy, new_tab, host):
    statuses = []

    def cacheable(asked):
        statuses.append(304 if asked.get("if-none-match") == '"1"' else 200)
        body = b"" if statuses[-1] == 304 else page(RUSSIAN, "cp1251")
        return reply(body, status=statuses[-1], ETag='"1"', Cache_Control="max-age=3600")

    def encoding_after(*command):
        assert run_command(*command, "--db", proxy.db).returncode == 0
        tab.wait_for_timeout(1000)
        tab.reload()
        return tab.evaluate("document.characterSet")

    tab = new_tab(proxy.url)
    tab.goto(origin.serve(cacheable, host=host))
    tab.reload()
    assert statuses == [200, 304]
    assert encoding_after("pin", host, "koi8-r") == "KOI8-R"
    assert encoding_after("unpin", host) == "windows-1251"


@pytest.mark.parametrize("start", ["<html>", "<!-- x -->", "<span>", "", "<?xml version='1.0'?><a>"])
def test_a_response_with_no_type_keeps_the_type_that_the_browser_sniffs(origin, proxy, new_tab, start):
    url = origin.serve(reply(f"{start}{RUSSIAN}</a>".encode(), None))
    types = []
    for tab in (new_tab(), new_tab(proxy.url)):
        tab.goto(url)
        types.append(tab.evaluate("document.contentType"))
    assert types[0] == types[1]


@pytest.mark.slow
def test_repair_mode_mends_the_reported_faults(shared, origin, new_proxy, new_tab):
    cases = map(json.loads, (shared / "corpus/reports.jsonl").read_bytes().splitlines())
    cases = [case for case in cases if case["level"] == "proxy" and "repair" not in case]
    decode = "body => new TextDecoder(document.characterSet).decode(new Uint8Array(body))"
    wrong = []
    with new_proxy(unbake_mode="repair") as proxy:
        tab = new_tab(proxy.url)
        for case in cases:
            answer = reply(base64.b64decode(case["body_b64"]), case["content_type"])
            url = origin.serve(answer, host=f"{case['id']}.test")
            tab.goto(url)
            body = fetch(proxy, url, Sec_Fetch_Dest="document", Sec_Fetch_Mode="navigate").body
            encoding = tab.evaluate("document.characterSet")
            if (tab.evaluate(decode, list(body)), encoding) != (
                case["text"],
                case.get("browser_label", encoding),
            ):
                wrong.append(case["id"])
    assert cases
    assert wrong == []
