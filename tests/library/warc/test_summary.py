import pickle

import pytest

import unbake
from library.support import ENGLISH, RUSSIAN, html
from unbake._summary import CrawlSummary


@pytest.mark.parametrize(
    ("path", "status", "content_type"),
    [
        ("/favicon.ico", 404, "text/html"),
        ("/old", 301, "text/html"),
        ("/a", 200, "text/css"),
        ("/a", 200, "application/javascript"),
        ("/a", 200, "application/rss+xml"),
        ("/a", 200, "Application/JSON; charset=utf-8"),
        ("/robots.txt", 200, "text/plain"),
        ("/menu.JS?v=2", 200, None),
    ],
)
def test_only_pages_speak_for_a_site(path, status, content_type):
    summary = CrawlSummary()
    summary.add("http://example.org/?from=a.js", unbake.detect(html(RUSSIAN).encode("koi8-r")), status=200)
    other = unbake.detect(ENGLISH.encode())
    summary.add(f"http://example.org{path}", other, status=status, content_type=content_type)
    (row,) = pickle.loads(pickle.dumps(summary)).rows()
    assert (row["responses"], row["encodings"], row["languages"]) == (2, {"KOI8-R": 1}, {"ru": 1})
