"""Every way into the detector gives the same answer for the same response."""

import asyncio
import io

import aiohttp
import httpx
import pytest
import requests
import scrapy
from hypothesis import example, given
from hypothesis import strategies as st
from scrapy.utils.test import get_crawler

import unbake
from library.bodies import bodies, texts
from library.support import RUSSIAN
from unbake._response.exchange import read_exchange
from unbake._response.rules import plan
from unbake._response.site import SiteContext
from unbake._web.content_codings import Body
from unbake.integrations import aiohttp as for_aiohttp
from unbake.integrations import httpx as for_httpx
from unbake.integrations import requests as for_requests
from unbake.integrations.scrapy import DecodingMiddleware

TYPES = ("text/html", "text/plain", "text/css", "text/xml", "application/json")
LABELS = ("utf-8", "koi8-r", "cp-1251", "latin1", "shift_jis", "hz-gb-2312", "utf-16", "nonsense")
content_types = st.one_of(
    st.sampled_from(TYPES),
    st.builds("{}; charset={}".format, st.sampled_from(TYPES), st.sampled_from(LABELS)),
)
metas = st.sampled_from([b"", *(f"<meta charset={label}>".encode() for label in LABELS)])
documents = st.builds(lambda meta, body: meta + body or b" ", metas, st.one_of(texts, bodies))


@pytest.fixture(scope="module")
def fetchers(origin):
    """For each client, a function from a URL and a site memory to the response's detection and text."""

    def by_requests(url, memory):
        response = for_requests.install(session, memory=memory).get(url)
        return for_requests.detection(response), response.text

    def by_httpx(url, memory):
        client.event_hooks["response"].clear()
        response = for_httpx.install(client, memory=memory).get(url)
        return for_httpx.detection(response), response.text

    async def by_aiohttp(url, memory):
        async with (
            for_aiohttp.install(aiohttp.ClientSession(), memory=memory) as own,
            own.get(url) as response,
        ):
            return await for_aiohttp.detection(response), await response.text()

    with requests.Session() as session, httpx.Client(trust_env=False) as client:
        session.trust_env = False
        yield by_requests, by_httpx, lambda url, memory: asyncio.run(by_aiohttp(url, memory))


@pytest.fixture(scope="module")
def crawler():
    return get_crawler(settings_dict={"TWISTED_REACTOR": None})


def by_plan(body, content_type, status=200, path="/"):
    exchange = read_exchange(status, {b"content-type": content_type.encode()}, {}, path)
    return plan(exchange, Body(body, "end"), SiteContext("repair", 0))


@given(body=documents, content_type=content_types)
@example(body="<meta charset=koi8-r>да".encode("cp1251"), content_type="text/html; charset=cp-1251")
@example(body='{"a":"ѧϰ"}'.encode(), content_type="application/json")
def test_every_entry_point_agrees(origin, fetchers, crawler, body, content_type):
    found = unbake.detect(body, content_type=content_type)
    text = unbake.decode(body, content_type=content_type)

    detector = unbake.Detector(content_type=content_type)
    for start in range(0, len(body), 100):
        detector.feed(body[start : start + 100])
    assert detector.close() == found
    # The proxy leaves a style sheet's comments out, since a browser never shows them.
    assert by_plan(body, content_type).detection == found or content_type.startswith("text/css")
    with unbake.open(io.BytesIO(body), content_type=content_type, newline="") as file:
        assert (file.detection, file.read()) == (found, text)

    url = origin.add("/page", body, content_type)
    for fetch in fetchers:
        fetched, fetched_text = fetch(url, None)
        assert fetched == found
        assert fetched_text == text or found.encoding is None

    request = scrapy.Request(url)
    response = scrapy.http.Response(url, headers={"Content-Type": content_type}, body=body)
    response = DecodingMiddleware(crawler).process_response(request, response)
    assert request.meta["unbake"] == found
    assert found.encoding is None or response.text == text


@given(documents)
def test_no_type_is_read_like_an_unknown_one(body):
    assert unbake.detect(body) == unbake.detect(body, content_type="application/unknown")


@given(st.lists(texts, min_size=1, max_size=3).map(b"\n".join), st.booleans())
def test_to_utf8_gives_the_text_of_decode(body, mend):
    assert unbake.to_utf8(body, mend=mend).decode() == unbake.decode(body, mend=mend)


@pytest.mark.parametrize(
    ("status", "content_type", "path", "is_learned"),
    [
        (200, "text/html", "/news", True),
        (200, "text/plain", "/news.txt", True),
        (404, "text/html", "/missing", False),
        (200, "text/css", "/style", False),
    ],
)
def test_every_entry_point_learns_from_the_same_responses(
    origin, fetchers, status, content_type, path, is_learned
):
    body, expected = RUSSIAN.encode("cp866"), ["IBM866"] if is_learned else []
    url = origin.add(path, body, content_type, status)
    for fetch in fetchers:
        memory = unbake.SiteMemory()
        fetch(url, memory)
        assert [name for site in memory.sites() for name in memory.counts(site)] == expected
    # The proxy's record decides how forms are sent, so it takes only HTML.
    is_recorded = is_learned and content_type == "text/html"
    assert by_plan(body, content_type, status, path).entry == (("", "IBM866") if is_recorded else None)
