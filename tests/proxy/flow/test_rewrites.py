"""Rewritten bodies, with real clients."""

import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from proxy.crawling.examples import program
from proxy.kit import RUSSIAN, fetch, opened, page, reply
from tests.harness.differential.pages import integrity

TEXT = f"{RUSSIAN}\n" * 50
ARCHIVE = b"PK\x03\x04" + bytes(range(256)) * 20


@pytest.fixture(scope="module")
def proxy(new_proxy):
    with new_proxy(unbake_utf8="true", unbake_header="true", unbake_stream="true") as running:
        yield running
    assert "a fault" not in running.output()


def with_ranges(body, media_type, *, honours_them=True):
    def answer(asked):
        start = int(re.search(r"\d+", asked.get("range", "0"))[0]) * honours_them
        if start >= len(body):
            return reply(b"", "text/html", 416, Content_Range=f"bytes */{len(body)}")
        if start:
            return reply(
                body[start:], media_type, 206, Content_Range=f"bytes {start}-{len(body) - 1}/{len(body)}"
            )
        return reply(body, media_type, Accept_Ranges="bytes", ETag='"a"')

    return answer


def resume(client, proxy, url, file):
    command = {
        "curl": ["-sx", proxy.url, "--noproxy", "", "-C", "-", "-o", file, url],
        "wget": ["-qe", f"http_proxy={proxy.url}", "-e", "no_proxy=", "-c", "-O", file, url],
    }[client]
    return subprocess.run([program(client), *command], timeout=60).returncode


@pytest.mark.parametrize("client", ["curl", "wget"])
@pytest.mark.parametrize(("share", "honours_ranges"), [(0.3, True), (0.9, True), (0.3, False)])
def test_a_resumed_text_fails_and_is_left_as_it_was(
    origin, proxy, host, tmp_path, client, share, honours_ranges
):
    url = origin.serve(
        with_ranges(TEXT.encode("cp1251"), "text/plain", honours_them=honours_ranges), host=host
    )
    file, part = tmp_path / "file", TEXT.encode()[: int(share * len(TEXT.encode()))]
    file.write_bytes(part)
    assert resume(client, proxy, url, file) != 0
    assert file.read_bytes() == part
    file.unlink()
    assert (resume(client, proxy, url, file), file.read_bytes()) == (0, TEXT.encode())


@pytest.mark.parametrize("client", ["curl", "wget"])
def test_a_binary_file_resumes(origin, proxy, host, tmp_path, client):
    url, file = origin.serve(with_ranges(ARCHIVE, "application/zip"), host=host), tmp_path / "file"
    file.write_bytes(ARCHIVE[:1000])
    for _ in range(2):
        assert (resume(client, proxy, url, file), file.read_bytes()) == (0, ARCHIVE)


def test_head_says_nothing_that_get_does_not(origin, proxy):
    url = origin.serve(with_ranges(TEXT.encode("koi8-r"), "text/plain; charset=koi8-r"))
    head, get = (fetch(proxy, url, method).headers for method in ("HEAD", "GET"))
    assert head["Content-Type"] == "text/plain; charset=UTF-8"
    assert set(head.items()) <= set(get.items())


def test_a_browser_keeps_its_scripts_links_and_forms(origin, proxy, new_tab, host):
    code = f'document.title = "{RUSSIAN}"'.encode("cp1251")
    origin.serve(reply(code, "text/javascript"), path="/words.js")
    origin.serve(reply(b"found"), path="/find")
    script = f"<script src=/words.js {integrity(code)}>"
    ways = (
        "<a href='/find?q=паром'>a</a><form action=/find><input name=q value=паром><button>b</button></form>"
    )
    url = origin.serve(reply(page(RUSSIAN + ways, "cp1251", f"{script}</script>")), host=host)
    tab = new_tab(proxy.url)
    for element in ("a", "button"):
        tab.goto(url)
        assert (tab.title(), tab.evaluate("document.characterSet")) == (RUSSIAN, "UTF-8")
        tab.click(element)
        tab.wait_for_url("**/find?q=%EF%E0%F0%EE%EC")


@pytest.mark.slow
def test_many_large_pages_at_once_all_come_right(origin, proxy):
    body, together = page(RUSSIAN * 50_000, "cp1251"), threading.Barrier(24)

    def parts():
        yield body[:-100]
        together.wait(60)
        yield body[-100:]

    url = origin.serve(lambda asked: reply(parts()))
    with ThreadPoolExecutor(24) as pool:
        assert set(pool.map(lambda _: fetch(proxy, url).type, range(24))) == {"text/html; charset=UTF-8"}


def test_the_decision_header_claims_nothing_from_an_ascii_start(origin, new_proxy):
    has_headers = threading.Event()

    def parts():
        yield b"id,name\n"
        has_headers.wait(60)
        yield RUSSIAN.encode("cp1251")

    url = origin.serve(reply(parts(), "text/csv"))
    with (
        new_proxy(unbake_header="true", unbake_stream="true") as proxy,
        opened(proxy, url, Accept="*/*") as got,
    ):
        has_headers.set()
        assert got.headers["Unbake-Decision"] == 'action="untouched"'
