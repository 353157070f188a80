import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from library.support import CHINESE, ENGLISH, PAGES, RUSSIAN, html, sample


def crawl(requests, **settings):
    """In a process of its own, since a reactor runs only once."""
    settings["ADDONS"] = {"unbake.integrations.scrapy.Addon": 0}
    job = json.dumps({"requests": requests, "settings": settings})
    spider = Path(__file__).with_name("spider.py")
    done = subprocess.run([sys.executable, spider], input=job, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr
    assert "[charset_normalizer]" not in done.stderr  # Scrapy's own detector has nothing left to do
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def result(origin):
    feed = f"<?xml version='1.0' encoding='utf-8'?><rss><title>{RUSSIAN}</title></rss>"
    origin.add("/search", b"found")
    urls = [
        *(f"{origin.url}/{page['file']}" for page in PAGES),
        origin.add(
            "/lie",
            gzip.compress(html(RUSSIAN).encode("cp1251")),
            "text/html; charset=latin1",
            Content_Encoding="gzip",
        ),
        origin.add("/feed", feed.encode("koi8-r"), "application/rss+xml"),
        origin.add("/untyped", sample("utf-16be.html"), None),
        origin.add("/image", b"\x89PNG\r\n\x1a\n" + bytes(99), "image/png"),
        origin.add("/link", html(f"{CHINESE}<a class=next href='/search?q=学习'>").encode("gbk")),
    ]
    return crawl([(url, {}) for url in urls])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page["file"])
def test_text_and_selectors_are_right(result, page):
    seen = result["pages"][page["file"]]
    assert page["text"] in seen["text"]
    assert (seen["title"], seen["kind"]) == (page["title"], "HtmlResponse")


def test_false_labels_lose(result):
    lie, feed = result["pages"]["lie"], result["pages"]["feed"]
    assert (lie["text"], lie["encoding"], lie["language"]) == (html(RUSSIAN), "windows-1251", "ru")
    assert (feed["title"], feed["kind"]) == (RUSSIAN, "XmlResponse")


def test_text_that_scrapy_takes_for_binary_is_text_and_binary_is_left_alone(result):
    assert result["pages"]["untyped"]["title"] == "Δρομολόγια πλοίων"
    assert result["pages"]["image"] == {"kind": "Response", "size": 107}


def test_links_are_sent_in_the_encoding_of_their_page(result, origin):
    assert "/search?q=%D1%A7%CF%B0" in origin.requested


def test_stats(result):
    stats = result["stats"]
    assert stats["unbake/overruled"] == 2
    assert stats["unbake/encoding/windows-1251"] == 2
    assert stats["unbake/method/bom"] == 1
    assert stats["unbake/transcoded"] >= 9  # the five that browsers lack, and four in UTF-16


def test_pages_in_other_languages_are_dropped_but_still_steer_the_crawl(origin):
    origin.add("/robots.txt", f"# {ENGLISH}\nUser-agent: *\nDisallow: /koi8-r.html\n".encode())
    refresh = origin.add(
        "/refresh", html(ENGLISH, "<meta http-equiv=refresh content='0;url=/big5.html'>").encode()
    )
    names = ["koi8-r.html", "gbk.html", "euc-kr.html", "windows-1251.html"]
    requests = [(url, {}) for url in (*(f"{origin.url}/{name}" for name in names), refresh)]
    requests.append((f"{origin.url}/shift_jis.html", {"unbake_languages": []}))
    result = crawl(requests, UNBAKE_LANGUAGES="ZH, ru", ROBOTSTXT_OBEY=True)
    assert sorted(result["pages"]) == ["big5.html", "gbk.html", "shift_jis.html", "windows-1251.html"]
    assert {key: count for key, count in result["stats"].items() if "dropped/" in key} == {
        "unbake/dropped/ko": 1
    }


def test_a_short_page_borrows_from_its_site(origin):
    origin.add("/short", "<p>č".encode("iso8859-2"))
    for number in range(5):
        link = f"<a class=next href={f'/page{number + 1}' if number < 4 else '/short'}>"
        origin.add(f"/page{number}", sample("iso-8859-2.html").replace(b"<body>", link.encode()))
    assert crawl([(f"{origin.url}/page0", {})])["pages"]["short"]["text"] == "<p>č"
