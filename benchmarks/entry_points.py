"""What each way into the library adds to the detector: python -m benchmarks.entry_points CORPUS_FOLDER

Each is timed beside the least that its job needs, such as `detect` and one `bytes.decode`.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import requests
import scrapy
from scrapy.http import HtmlResponse
from scrapy.utils.test import get_crawler

import unbake
from benchmarks import warc
from benchmarks.corpus import Case, load_sets
from benchmarks.tables import show, write_into
from unbake import _cli, compat
from unbake._encodings.table import ENCODINGS
from unbake.integrations import httpx as for_httpx
from unbake.integrations import requests as for_requests
from unbake.integrations.scrapy import DecodingMiddleware

LARGE_BYTES = 10_000_000
LARGE_ENCODINGS = ("UTF-8", "windows-1252", "windows-1251", "Shift_JIS")
URL = "http://site.example/page"  # never fetched: the clients get responses from memory
HEADERS = {"Content-Type": "text/html"}


class Page(NamedTuple):
    body: bytes
    path: Path  # a file with the body
    archive: Path  # a WARC with the body


Job = Callable[[Page], object]


def decoded(body: bytes, **hints: Any) -> str:
    return body.decode(ENCODINGS[unbake.detect(body, **hints).encoding or "UTF-8"].codec, "replace")


def described(body: bytes) -> object:
    found = unbake.detect(body)
    return (
        found.confidence,
        found.language,
        body.decode(ENCODINGS[found.encoding or "UTF-8"].codec, "replace"),
    )


def fed_once(page: Page) -> object:
    detector = unbake.Detector()
    detector.feed(page.body)
    return detector.close()


def opened(page: Page) -> str:
    with unbake.open(page.path) as file:
        return file.read()


def from_requests(page: Page) -> requests.Response:
    response = requests.Response()
    response.status_code, response.url, response.raw = 200, URL, io.BytesIO(page.body)
    response.headers.update(HEADERS)
    return response


def httpx_client() -> httpx.Client:
    """Its server sends back the body that it is sent."""
    echo = httpx.MockTransport(lambda request: httpx.Response(200, headers=HEADERS, content=request.content))
    return httpx.Client(transport=echo, trust_env=False)


def from_scrapy(page: Page) -> HtmlResponse:
    return HtmlResponse(URL, headers=HEADERS, body=page.body)


def as_response(body: bytes) -> str:
    return decoded(body, content_type="text/html", url=URL)


def scanned(page: Page) -> None:
    for response in warc.responses(page.archive):
        json.dumps(unbake.detect(response.body, content_type="text/html", url=URL).as_dict())


def jobs() -> dict[tuple[str, str], tuple[Job, Job]]:
    """By the names of a way in and of its yardstick: the two jobs."""
    bare, ours = httpx_client(), for_httpx.install(httpx_client())
    middleware, request = DecodingMiddleware(get_crawler()), scrapy.Request(URL)
    client = "the bare client, `detect` and one `decode`"
    return {
        ("`Detector`, fed once", "`detect`"): (fed_once, lambda page: unbake.detect(page.body)),
        ("`open(path).read()`", "reading the file, `detect` and one `decode`"): (
            opened,
            lambda page: decoded(page.path.read_bytes()),
        ),
        ("`to_utf8`", "`detect`, one `decode` and one `encode`"): (
            lambda page: unbake.to_utf8(page.body),
            lambda page: decoded(page.body).encode(),
        ),
        ("`compat.detect`", "`detect` with confidence and language, and one `decode`"): (
            lambda page: compat.detect(page.body),
            lambda page: described(page.body),
        ),
        ("requests, `.text`", client): (
            lambda page: for_requests.hook(from_requests(page)).text,
            lambda page: as_response(from_requests(page).content),
        ),
        ("httpx, `.text`", client): (
            lambda page: ours.post(URL, content=page.body).text,
            lambda page: as_response(bare.post(URL, content=page.body).content),
        ),
        ("Scrapy, `.text`", client): (
            lambda page: middleware.process_response(request, from_scrapy(page)).text,
            lambda page: as_response(from_scrapy(page).body),
        ),
        ("`unbake warc`", "reading the archive, and `detect(...).as_dict()` as JSON"): (
            lambda page: warc.with_unbake(page.archive, io.BytesIO()),
            scanned,
        ),
    }


def seconds(job: Job, pages: list[Page]) -> float:
    start = time.process_time()
    for page in pages:
        job(page)
    return time.process_time() - start


def ratio(job: Job, yardstick: Job, pages: list[Page], rounds: int) -> str:
    """They take turns, and the fastest pass of each counts."""
    ours, least = zip(*((seconds(job, pages), seconds(yardstick, pages)) for _ in range(rounds)), strict=True)
    return f"{min(ours) / min(least):.2f}"


def convert_ratio(pages: list[Page], rounds: int) -> str:
    """One command for all the files. It checks every line of each for a second encoding."""

    def convert(_: Page) -> None:
        with (
            contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            _cli.main(["convert", "--dry-run", *(str(page.path) for page in pages)])

    def read(_: Page) -> None:
        for page in pages:
            decoded(page.path.read_bytes()).encode()

    return ratio(convert, read, pages[:1], rounds)


def large_body(cases: list[Case], encoding: str) -> bytes:
    """The pages in this encoding, joined and repeated."""
    joined = b"\n".join(case.body for case in cases if unbake.detect(case.body).encoding == encoding)
    return (joined * (LARGE_BYTES // len(joined) + 1))[:LARGE_BYTES].rpartition(b"\n")[0]


def stored(body: bytes, path: Path) -> Page:
    path.write_bytes(body)
    warc.write_archive(archive := path.with_suffix(".warc.gz"), [body], "text/html")
    return Page(body, path, archive)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.entry_points", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder as benchmarks/corpus.py describes")
    parser.add_argument("--rounds", type=int, default=5, help="the best of this many counts")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into docs/figures.md")
    arguments = parser.parse_args()
    sets = load_sets(arguments.corpus, ("wild", "wild-2"))
    bodies = {"Pages": [case.body for case in sets["wild"] if unbake.detect(case.body).encoding]}
    bodies |= {f"10 MB, {name}": [large_body(sets["wild-2"], name)] for name in LARGE_ENCODINGS}
    with tempfile.TemporaryDirectory() as folder:
        columns = [
            [stored(body, Path(folder, f"{column}-{number}.html")) for number, body in enumerate(each)]
            for column, each in enumerate(bodies.values())
        ]
        rows = [
            [*names, *(ratio(*pair, pages, arguments.rounds) for pages in columns)]
            for names, pair in jobs().items()
        ]
        names = ("`unbake convert`", "reading the file, `detect`, one `decode` and one `encode`")
        rows.append([*names, *(convert_ratio(pages, 2) for pages in columns)])
    show("Each way in, as a multiple of its yardstick's time", ["Way in", "Yardstick", *bodies], rows)
    if arguments.write:
        write_into(arguments.write)


if __name__ == "__main__":
    main()
