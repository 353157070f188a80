import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from scrapy.http import HtmlResponse

from library.support import CHINESE, ENGLISH, FRENCH, PAGES, RUSSIAN, html, sample
from unbake._encodings.table import ENCODINGS
from unbake.integrations._scrapy_text import read_as

ADDONS = {"unbake.integrations.scrapy.Addon": 0}
FEEDS = {
    "IBM850": FRENCH,
    "UTF-16": RUSSIAN,
    "UTF-16BE": RUSSIAN,
    "windows-1251": RUSSIAN,
    "EUC-JP": "列車はまもなく三番線から発車します。お見送りの方は〜お降りください。",
    "GB2312": CHINESE,
}
DOWNLOADS = {"table.csv": f"1,{RUSSIAN}\r\n".encode("utf-16"), "saved.html": sample("euc-tw.html")}
FORMATS = ["json", "jsonl", "csv", "xml", "pickle"]


def crawl(requests, sitemaps=(), **settings):
    """In a process of its own, since a reactor runs only once."""
    settings.setdefault("ADDONS", ADDONS)
    job = json.dumps({"requests": requests, "sitemaps": sitemaps, "settings": settings}, default=str)
    spider = Path(__file__).with_name("spider.py")
    done = subprocess.run([sys.executable, spider], input=job, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr
    if settings["ADDONS"]:
        assert "[charset_normalizer]" not in done.stderr  # Scrapy's own detector has nothing left to do
    return json.loads(done.stdout)


def feed(text, label):
    return f"<?xml version='1.0' encoding='{label}'?><rss><title>{text}</title></rss>"


@pytest.fixture(scope="module")
def crawl_all(origin, tmp_path_factory):
    origin.add("/search", b"found")
    link = "<a class=next href='/search?q=学习'>"
    urls = [
        *(f"{origin.url}/{page['file']}" for page in PAGES),
        *(
            origin.add(f"/{name}", feed(text, name).encode(name), "text/xml", ETag='"1"')
            for name, text in FEEDS.items()
        ),
        origin.add(
            "/lie",
            gzip.compress(html(RUSSIAN).encode("cp1251")),
            "text/html; charset=latin1",
            Content_Encoding="gzip",
        ),
        origin.add("/feed", feed(RUSSIAN, "utf-8").encode("koi8-r"), "application/rss+xml"),
        origin.add("/untyped", sample("utf-16be.html"), None),
        origin.add("/named.html", sample("koi8-r.html"), "application/octet-stream"),
        origin.add("/image", b"\x89PNG\r\n\x1a\n" + bytes(99), "image/png"),
        origin.add("/link", html(CHINESE + link).encode("gbk")),
        origin.add("/wide-link", html(CHINESE + link).encode("utf-16")),
    ]
    for name, body in DOWNLOADS.items():
        origin.add(f"/{name}", body, "text/" + name.partition(".")[2])
    requests = [*((url, {}) for url in urls), (origin.add("/files", b"<p>"), {"files": list(DOWNLOADS)})]
    listed = origin.add("/listed", b"<p>")
    sitemap = f"<?xml version='1.0' encoding='UTF-16'?><urlset><url><loc>{listed}</loc></url></urlset>"
    sitemaps = [origin.add("/sitemap.xml", sitemap.encode("utf-16"), "application/xml")]

    def run(addons):
        folder = tmp_path_factory.mktemp("crawl")
        return {"folder": folder} | crawl(
            requests,
            sitemaps,
            ADDONS=addons,
            ITEM_PIPELINES={"scrapy.pipelines.files.FilesPipeline": 1},
            FILES_STORE=folder / "files",
            FEEDS={str(folder / f"items.{name}"): {"format": name} for name in FORMATS},
            UNBAKE_SUMMARY=folder / "new" / "sites.jsonl",
        )

    return run


@pytest.fixture(scope="module")
def result(crawl_all):
    return crawl_all(ADDONS)


@pytest.fixture(scope="module")
def without(crawl_all):
    return crawl_all({})


def test_bodies_and_headers_are_as_without_the_add_on(result, without):
    assert "listed" in without["pages"]  # by a sitemap in UTF-16
    for name, direct in without["pages"].items():
        seen = result["pages"][name]
        assert [seen[key] for key in ("body", "headers", "lxml")] == [
            direct[key] for key in ("body", "headers", "lxml")
        ]
    for each in (result, without):
        assert {path.read_bytes() for path in each["folder"].glob("files/full/*")} == set(DOWNLOADS.values())


@pytest.mark.parametrize("name", FEEDS)
def test_a_true_feed_is_right_by_its_bytes_and_by_its_text(result, name):
    seen = result["pages"][name]
    assert (seen["lxml"], seen["nodes"]) == (FEEDS[name], [FEEDS[name]])
    assert seen["title"] == FEEDS[name].replace("〜", "～")  # as browsers read EUC-JP


def test_a_detection_in_an_item_is_exported(result):
    folder, count = result["folder"], len(result["pages"])
    items = {item["name"]: item["found"] for item in json.loads((folder / "items.json").read_text())}
    assert len(items) == count
    assert (items["lie"]["encoding"], items["lie"]["declared"], items["lie"]["language"]) == (
        "windows-1251",
        "windows-1252",
        "ru",
    )
    assert all(b"KOI8-U" in (folder / f"items.{name}").read_bytes() for name in FORMATS)


def test_the_summary_of_each_site(result, origin):
    (row,) = map(json.loads, (result["folder"] / "new/sites.jsonl").read_text().splitlines())
    assert list(row) == ["site", "responses", "undeclared", "mislabelled", "unsure", "encodings", "languages"]
    assert (row["site"], row["mislabelled"]) == (origin.url.removeprefix("http://"), 2)
    assert row["encodings"]["windows-1251"] == 2 and "IBM850" not in row["encodings"]  # feeds do not count


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page["file"])
def test_text_and_selectors_are_right(result, page):
    seen = result["pages"][page["file"]]
    assert all(page["text"] in seen[way] for way in ("text", "decoded", "replaced"))
    assert (seen["title"], seen["kind"]) == (page["title"], "HtmlResponse")


def test_false_labels_lose(result):
    lie, feed = result["pages"]["lie"], result["pages"]["feed"]
    assert (lie["text"], lie["encoding"], lie["language"]) == (html(RUSSIAN), "windows-1251", "ru")
    assert (feed["title"], feed["nodes"], feed["kind"]) == (RUSSIAN, [RUSSIAN], "XmlResponse")


def test_text_that_scrapy_takes_for_binary_is_text_and_binary_is_left_alone(result):
    assert result["pages"]["untyped"]["title"] == "Δρομολόγια πλοίων"
    assert (result["pages"]["image"]["kind"], result["pages"]["image"]["text"]) == ("Response", None)
    assert result["pages"]["named.html"]["text"] == result["pages"]["koi8-r.html"]["text"]


def test_links_are_sent_in_the_encoding_of_their_page(result, origin):
    for name, query in (("link", "%D1%A7%CF%B0"), ("wide-link", "%E5%AD%A6%E4%B9%A0")):  # UTF-16 sends UTF-8
        assert f"/search?q={query}" in origin.requested
        assert result["pages"][name]["links"] == [f"search?q={query}"]


def test_stats(result):
    stats = result["stats"]
    assert stats["unbake/overruled"] == 2
    assert stats["unbake/encoding/windows-1251"] == 3
    assert stats["unbake/method/bom"] == 5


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


@pytest.mark.filterwarnings("error::scrapy.exceptions.ScrapyDeprecationWarning")
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_no_encoding_draws_a_warning_from_scrapy(encoding):
    text = "<title>Ferry times</title>"
    response = read_as(HtmlResponse("http://a.test/", body=text.encode(ENCODINGS[encoding].codec)), encoding)
    for each in (response, response.replace(status=201), response.replace(body=text), response.copy()):
        assert (each.text, each.css("title::text").get()) == (text, "Ferry times")
    assert response.replace(body="ü".encode(), encoding="utf-8").text == "ü"
