"""The traffic of the overhead benchmark: what a browser asks for, and what the server answers."""

import gzip
import json
import random
import string
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks import corpus
from tests.harness.rig import Reply

_BROWSER = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
    "Cookie": "session=5f4dcc3b5aa765d61d8327deb882cf99; theme=dark",
    "Sec-Fetch-Site": "same-origin",
}
_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8"
# Accept, Sec-Fetch-Dest and Sec-Fetch-Mode
_REQUESTS = {
    "pages": (_ACCEPT_PAGE, "document", "navigate"),
    "scripts": ("*/*", "script", "no-cors"),
    "styles": ("text/css,*/*;q=0.1", "style", "no-cors"),
    "json": ("*/*", "empty", "cors"),
}
KINDS = tuple(_REQUESTS)


class Exchange(NamedTuple):
    kind: str
    path: str
    request_headers: dict[str, str]
    reply: Reply


def unlabelled(pages: list[corpus.Case]) -> Iterator[Exchange]:
    """Each page in its own bytes, under its own site, with no label."""
    sites = [page.site for page in pages]
    for number, page in enumerate(pages):
        headers = request_headers("pages") | {"Host": f"old{sites.index(page.site)}.test"}
        yield Exchange("pages", f"/old/{number}", headers, Reply(page.body))


def todays_web(pages: list[corpus.Case]) -> Iterator[Exchange]:
    """For each page a site, on which a browser loads the page as UTF-8, a script, a style sheet and JSON.

    Every other site labels all four in their headers. The rest, like a stock nginx, send bare types and label
    the page with a meta tag. A third of the scripts and styles hold text that is not ASCII.
    """
    for number, page in enumerate(pages):
        chance = random.Random(number)
        text = corpus.rendered(page.body, page.encoding or "")
        words = [word for word in text.split() if word.isalpha()] or ["word"]
        phrase = " ".join(word for word in words if not word.isascii())[:40] if number % 3 == 0 else "ok"
        charset, meta = ("; charset=utf-8", "") if number % 2 else ("", '<meta charset="utf-8">')
        items = [
            {"id": n, "title": " ".join(chance.choices(words, k=6))} for n in range(chance.randint(5, 150))
        ]
        script = _code("function {}({}){{return {}.{}({})}}", chance.randint(400, 3000), chance)
        style = _code(".{} .{}{{{}:{} {}}}", chance.randint(200, 1500), chance)
        bodies = {
            "pages": ("text/html", f"<!doctype html>{meta}{text}"),
            "scripts": ("application/javascript", f'{script}say("{phrase}");'),
            "styles": ("text/css", f'{style}.note:after{{content:"{phrase}"}}'),
            "json": ("application/json", json.dumps(items, ensure_ascii=False)),
        }
        host = f"new{number}.test"
        for kind, (media_type, body) in bodies.items():
            referer = {} if kind == "pages" else {"Referer": f"http://{host}/pages/{number}"}
            headers = [
                ("Server", "nginx"),
                ("Date", "Mon, 05 Jan 2026 10:00:00 GMT"),
                ("Content-Type", media_type + charset),
                ("Content-Encoding", "gzip"),
                ("Vary", "Accept-Encoding"),
                ("ETag", f'W/"{number}"'),
            ]
            reply = Reply(gzip.compress(body.encode(), 6), headers)
            yield Exchange(kind, f"/{kind}/{number}", {"Host": host} | request_headers(kind) | referer, reply)


def request_headers(kind: str) -> dict[str, str]:
    """What Chromium sends for one of KINDS."""
    names = ("Accept", "Sec-Fetch-Dest", "Sec-Fetch-Mode")
    return _BROWSER | dict(zip(names, _REQUESTS[kind], strict=True))


def _code(statement: str, count: int, chance: random.Random) -> str:
    """Minified code. It has few enough names to compress to about a third, as real code does."""
    names = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 9))) for _ in range(300)]
    return "".join(statement.format(*chance.choices(names, k=5)) for _ in range(count))
