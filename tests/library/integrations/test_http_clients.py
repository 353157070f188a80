import asyncio
import gzip
import json
import pickle
import threading

import httpx
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

import unbake
from library.support import CHINESE, FRENCH, PAGES, RUSSIAN, html, sample
from unbake.integrations import httpx as for_httpx
from unbake.integrations import requests as for_requests
from unbake.integrations._responses import StreamDecoder
from unbake.integrations.soup import soup


class Requests:
    def __init__(self, **hints):
        self.session = for_requests.install(requests.Session(), **hints)
        self.session.trust_env = False
        self.get = self.session.get
        self.close = self.session.close

    def stream(self, url, take):
        with self.session.get(url, stream=True) as response:
            for text in response.iter_content(None, decode_unicode=True):
                take(text)


class Httpx:
    def __init__(self, **hints):
        self.client = for_httpx.install(httpx.Client(trust_env=False, follow_redirects=True), **hints)
        self.get = self.client.get
        self.close = self.client.close

    def stream(self, url, take):
        with self.client.stream("GET", url) as response:
            for text in response.iter_text():
                take(text)


class AsyncHttpx:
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

        self.runner.run(read())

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


def test_json_in_a_legacy_encoding(client, origin):
    body = json.dumps({"news": CHINESE}, ensure_ascii=False).encode("gbk")
    assert client.get(origin.add("/api", body, "application/json")).json() == {"news": CHINESE}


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
    ],
    ids=["legacy", "events", "words"],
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


def decode_in_chunks(body, size):
    chunks = (body[start : start + size] for start in range(0, len(body), size))
    return "".join(StreamDecoder({"content_type": "text/html"}).decode_all(chunks))


@pytest.mark.parametrize("size", [1, 7, 512])
def test_any_chunk_size_gives_the_same_text(size):
    bodies = {page["file"]: sample(page["file"]) for page in PAGES}
    bodies["late"] = html(FRENCH, f"<script>{'var a = ~b; ' * 3000}</script>").encode("cp1252")
    bodies["log"] = b"\x1b[32mok\x1b[0m\n" * 2000 + RUSSIAN.encode("koi8-r")
    assert [
        name for name, body in bodies.items() if decode_in_chunks(body, size) != unbake.decode(body)
    ] == []


@given(st.text(st.characters(codec="ascii", categories=["L", "N", "P", "S", "Zs"])), st.integers(1, 9))
def test_a_stream_loses_and_repeats_nothing(noise, size):
    text = f"{RUSSIAN}\n{noise}\n{RUSSIAN}{noise}"
    assert decode_in_chunks(text.encode(), size) == text


@pytest.mark.parametrize("codec", ["cp1253", "iso8859-7"])
def test_a_late_letter_parts_two_look_alike_encodings(codec):
    start = "Το τρένο φεύγει από την τρίτη αποβάθρα σε δέκα λεπτά, με στάσεις σε όλους τους σταθμούς.\n" * 20
    text = f"{start}Άνθρωποι περιμένουν στην Άρτα.\n"
    assert decode_in_chunks(text.encode(codec), 500) == text


def test_soup():
    body = html(RUSSIAN, '<meta charset="iso-8859-1">').encode("koi8-r")
    assert soup(body).p.text == soup(body, "lxml", url="http://example.org/").p.text == RUSSIAN
    assert soup(sample("euc-tw.html")).title.text == "計算機中心使用手冊"
    assert soup(body, multi_valued_attributes=None).builder.cdata_list_attributes is None
