import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from proxy.kit import SAMPLES
from tests.harness.rig import ROOT


@contextmanager
def running_demo():
    command = [sys.executable, "-m", "sample_pages.demo"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as demo:
        try:
            yield next(found[1] for line in demo.stdout if (found := re.match(r"Open (\S+)", line)))
        finally:
            demo.terminate()
            demo.stdout.read()
    assert demo.returncode == 0


@pytest.fixture(scope="module")
def proxy_ports():
    return set()


@pytest.fixture(scope="module")
def demo_url(proxy_ports):
    with running_demo() as url:
        yield url
    for port in proxy_ports:
        with socket.socket() as probe:
            assert probe.connect_ex(("127.0.0.1", port)) != 0, "the demo left a proxy running"


@pytest.fixture
def show(demo_url, proxy_ports, new_tab):
    """Opens an exhibit by its link, and gives the tab and its two frames."""
    tab = new_tab(viewport={"width": 1700, "height": 900})  # Playwright misplaces clicks in a zoomed frame.
    tab.goto(demo_url)

    def show(name):
        tab.get_by_role("link", name=name, exact=True).click()
        expect(tab.locator("[aria-current]")).to_have_text(name)
        frames = tab.locator("iframe")
        proxy_ports.add(int(re.findall(r":(\d+)", frames.last.get_attribute("src"))[0]))
        return tab, *(frames.nth(side).content_frame.locator("body") for side in (0, 1))

    return show


def test_the_old_site_reads_right_only_through_the_proxy(show):
    texts = {
        "script and style": ["恢复出厂设置"],
        "feed": ["Новости радиоклуба"],
        "odd type": ["Die Bücherei schließt"],
        "subtitles": ["Тогда пойдём пешком"],
        "JSON": ["오늘 서울은"],
        "mixed page": ["спасибо за схему", "где сейчас можно купить", "через двадцать лет"],
        "garbled page": ["fermé tout l’été", "Für Gäste", "Yarın sabah", "Το μουσείο", "║ SETUP 2 ║"],
    }
    for name, parts in texts.items():
        _, before, after = show(name)
        expect(before).to_contain_text(re.compile(r"[^\x00-\x7f]"))
        for part in parts:
            expect(after).to_contain_text(part)
            expect(before).not_to_contain_text(part)
    expect(after.locator("input")).to_have_value("musÃ©e")


def test_the_guest_book_gets_the_bytes_that_it_expects(show):
    tab, before, after = show("guest book")
    for side, stored in ((before, "&#26481;&#20140;"), (after, "%93%8C%8B%9E")):
        with tab.expect_popup() as opened:
            side.get_by_role("link").click()
        opened.value.get_by_role("button").click()
        expect(opened.value.locator("body")).to_contain_text(stored)


def test_the_download_keeps_its_name(show):
    tab, *sides = show("file name")
    names = []
    for side in sides:
        with tab.expect_download() as download:
            side.get_by_role("link").click()
        names.append(download.value.suggested_filename)
    assert names[0] != names[1] == "取扱説明書.txt"


def test_the_sample_pages(show):
    _, before, after = show(SAMPLES[0]["file"].removesuffix(".html"))
    expect(after).to_contain_text(SAMPLES[0]["text"])
    expect(before).to_contain_text("Ð")
    _, _, after = show("euc-tw")
    expect(after).to_contain_text(next(each["text"] for each in SAMPLES if each["encoding"] == "EUC-TW"))
