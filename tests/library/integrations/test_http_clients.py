import asyncio
import gzip
import json
import pickle
import threading

import aiohttp
import httpx
import pytest
import requests

import unbake
from library.support import CHINESE, PAGES, RUSSIAN, html, sample
from unbake.integrations import aiohttp as for_aiohttp
from unbake.integrations import httpx as for_httpx
from unbake.integrations import requests as for_requests
from unbake.integrations.soup import soup


class Requests:
    detection = staticmethod(for_requests.detection)

    def __init__(self, **hints):
        self.session = for_requests.install(requests.Session(), **hints)
        self.session.trust_env = False
        self.get = self.session.get
        self.close = self.session.close

    def stream(self, url, take):
        with self.session.get(url, stream=True) as response:
            for text in response.iter_content(None, decode_unicode=True):
                take(text)
        return response


class Httpx:
    detection = staticmethod(for_httpx.detection)

    def __init__(self, **hints):
        self.client = for_httpx.install(httpx.Client(trust_env=False, follow_redirects=True), **hints)
        self.get = self.client.get
        self.close = self.client.close

    def stream(self, url, take):
        with self.client.stream("GET", url) as response:
            for text in response.iter_text():
                take(text)
        return response


class AsyncHttpx:
    detection = staticmethod(for_httpx.detection)

    def __init__(self, **hints):
        self.runner = asyncio.Runner()
        self.client = for_httpx.install(httpx.AsyncClient(trust_env=False, follow_redirects=True), **hints)

    def get(self, url):
        return self.runner.run(self.client.get(url))

    def stream(self, url, take):
        async def read():
            async with self.client.stream("GET", url) as response:
                async for text in response.aiter_text():
                    take(text)
            return response

        return self.runner.run(read())

    def close(self):
        self.runner.run(self.client.aclose())
        self.runner.close()


@pytest.fixture(params=[Requests, Httpx, AsyncHttpx])
def client(request):
    made = request.param()
    yield made
    made.close()


def test_every_sample_page(client, origin):
    for page in PAGES:
        url, expected = f"{origin.url}/{page['file']}", unbake.decode(sample(page["file"]))
        response, pieces = client.get(url), []
        client.stream(url, pieces.append)
        assert page["text"] in response.text
        assert response.text == "".join(pieces) == expected
        assert response.content == sample(page["file"])


def test_a_false_header_behind_a_redirect_and_gzip(client, origin):
    body = gzip.compress(RUSSIAN.encode("koi8-r"))
    target = origin.add("/lie", body, "text/html; charset=ISO-8859-1", Content_Encoding="gzip")
    assert client.get(origin.add("/moved", b"", status=302, Location=target)).text == RUSSIAN


JSON = [
    (CHINESE, "gbk"),
    ("次の列車は十分後に出ます。", "iso2022_jp"),
    ("Ǖ", "utf-8"),
    (RUSSIAN, "utf-8-sig"),
]


@pytest.mark.parametrize(("news", "codec"), JSON)
def test_json(client, origin, news, codec):
    body = json.dumps({"news": news}, ensure_ascii=False).encode(codec)
    assert client.get(origin.add("/api", body, "application/json")).json() == {"news": news}


def test_the_detection_of_a_response_and_of_a_stream(client, origin):
    url = origin.add("/ru", RUSSIAN.encode("koi8-r"), "text/html; charset=latin1")
    for response in (client.get(url), client.stream(url, len)):
        found = client.detection(response)
        assert (found.encoding, found.declared, found.language) == ("KOI8-R", "windows-1252", "ru")


@pytest.mark.parametrize("kind", [Requests, Httpx, AsyncHttpx])
def test_a_summary_counts_each_text_response_once(kind, origin):
    summary, memory = unbake.CrawlSummary(), unbake.SiteMemory()
    client = kind(summary=summary, memory=memory)
    url = origin.add("/ru", RUSSIAN.encode("cp1251"))
    client.get(url)
    response = client.get(origin.add("/moved", b"", status=302, Location=url))
    assert response.text == RUSSIAN and client.detection(response).encoding == "windows-1251"
    client.stream(url, len)
    client.get(origin.add("/image", b"GIF89a", "image/gif"))
    client.close()
    [row] = summary.rows()
    assert (row["responses"], row["undeclared"], row["languages"]) == (3, 3, {"ru": 3})
    assert row["encodings"] == memory.counts(row["site"]) == {"windows-1251": 3}


def test_the_user_has_the_last_word(client, origin):
    response = client.get(origin.add("/ru", RUSSIAN.encode("cp1251")))
    response.encoding = "latin-1"
    assert response.text == RUSSIAN.encode("cp1251").decode("latin-1")


def test_empty_and_binary_bodies(client, origin):
    assert client.get(origin.add("/empty", b"", None)).text == ""
    assert "PNG" in client.get(origin.add("/image", b"\x89PNG\r\n\x1a\n" + bytes(99), "image/png")).text


def test_a_response_can_be_pickled(client, origin):
    response = client.get(origin.add("/ru", RUSSIAN.encode("cp1251")))
    assert pickle.loads(pickle.dumps(response)).text == RUSSIAN


@pytest.mark.parametrize(
    ("content_type", "codec", "pieces"),
    [
        ("text/html", "cp1251", ["<html><body>", f"<p>{RUSSIAN}\n", "<p>end\n", f"<p>{RUSSIAN}\n"]),
        ("text/event-stream", "utf-8", ["data: é\n\n", "data: 2\n\n"]),
        ("text/plain; charset=utf-8", "utf-8", ["Un ", "café", " très", " fort"]),
        ("application/x-ndjson", "utf-8", ['{"a":"café"}\n', '{"a":"déjà"}\n', "{}\n"]),
    ],
    ids=["legacy", "events", "words", "messages"],
)
def test_each_piece_of_a_stream_arrives_before_the_next_is_sent(client, origin, content_type, codec, pieces):
    received, arrived = [], threading.Semaphore(0)

    def body():
        for piece in pieces:
            yield piece.encode(codec)
            if not arrived.acquire(timeout=10):
                return

    client.stream(
        origin.add("/live", body, content_type), lambda text: (received.append(text), arrived.release())
    )
    assert received == pieces


def test_a_short_page_borrows_from_its_site(client, origin):
    short = origin.add("/short", "<p>č".encode("iso8859-2"))
    for _ in range(5):
        client.get(f"{origin.url}/iso-8859-2.html").text  # noqa: B018
    assert unbake.decode("<p>č".encode("iso8859-2")) != "<p>č"
    assert client.get(short).text == "<p>č"


def test_a_bad_hint_is_refused_at_once():
    with pytest.raises(ValueError, match="windows-1251"):
        Requests(candidates=["windoze-1251"])


def test_requests_hook_and_text_of_a_streamed_response(origin):
    with requests.Session() as session:
        session.trust_env = False
        url = origin.add("/ru", RUSSIAN.encode("cp866"))
        response = session.get(url, hooks={"response": for_requests.hook}, stream=True)
        assert response.raw.tell() == 0
        assert (response.text, response.apparent_encoding) == (RUSSIAN, "cp866")


def test_httpx_keeps_to_the_chunk_size(origin):
    with for_httpx.install(httpx.Client(trust_env=False)) as client:
        url = origin.add("/ru", RUSSIAN.encode("cp1251"))
        with client.stream("GET", url) as response:
            assert list(response.iter_text(40)) == [RUSSIAN[:40], RUSSIAN[40:80], RUSSIAN[80:]]


@pytest.mark.parametrize("form", [lambda hook: hook, lambda hook: (hook,)], ids=["bare", "tuple"])
def test_requests_keeps_the_hooks_that_a_session_has(origin, form):
    seen = []
    with requests.Session() as session:
        session.trust_env = False
        session.hooks["response"] = form(lambda response, **_: seen.append(response.text))
        for_requests.install(session).get(origin.add("/ru", RUSSIAN.encode("cp866")))
    assert seen == [RUSSIAN]


def test_aiohttp(origin):
    class Own(aiohttp.ClientResponse):
        pass

    summary = unbake.CrawlSummary()

    async def crawl():
        async with for_aiohttp.install(aiohttp.ClientSession(response_class=Own), summary=summary) as session:
            for page in PAGES:
                response = await session.get(f"{origin.url}/{page['file']}")
                assert await response.text() == unbake.decode(sample(page["file"]))
            for news, codec in JSON:
                body = json.dumps([news], ensure_ascii=False).encode(codec)
                assert await (await session.get(origin.add("/a", body, "application/json"))).json() == [news]

            body = RUSSIAN.encode("koi8-r")
            async with session.get(origin.add("/lie", body, "text/html; charset=utf-8")) as response:
                assert (await for_aiohttp.detection(response)).declared == "UTF-8"
            assert isinstance(response, Own) and await response.text() == RUSSIAN
            assert await response.text("latin-1") == body.decode("latin-1")
            response = await session.get(origin.add("/cut", RUSSIAN.encode() + b"\xd0"))
            assert await response.text() == f"{RUSSIAN}\ufffd"

    asyncio.run(crawl())
    assert [row["responses"] for row in summary.rows()] == [len(PAGES) + len(JSON) + 2]


def test_soup():
    body = html(RUSSIAN, '<meta charset="iso-8859-1">').encode("koi8-r")
    assert soup(body).p.text == soup(body, "lxml", url="http://example.org/").p.text == RUSSIAN
    assert soup(sample("euc-tw.html")).title.text == "計算機中心使用手冊"
    assert soup(body, multi_valued_attributes=None).builder.cdata_list_attributes is None


def test_a_second_install_replaces_the_hints_of_the_first(origin):
    url = origin.add("/short", b"\xe4\xe5\xf2", "text/plain")
    session = requests.Session()
    session.trust_env = False
    for module, client in ((for_requests, session), (for_httpx, httpx.Client(trust_env=False))):
        with module.install(module.install(client, language="ru"), language="el"):
            assert client.get(url).text == "δες"
