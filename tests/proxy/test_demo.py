import re
import socket
import subprocess
import sys

from playwright.sync_api import expect

from benchmarks.rig import ROOT
from proxy.kit import SAMPLES


def test_the_demo_shows_before_and_after_and_stops_its_proxy(new_tab):
    command = [sys.executable, "-m", "sample_pages.demo"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next(found[1] for line in demo.stdout if (found := re.match(r"Open (\S+)", line)))
            tab = new_tab()
            tab.goto(url)
            before, after = (tab.locator("iframe").nth(side).content_frame.locator("body") for side in (0, 1))
            expect(after).to_contain_text(SAMPLES[0]["text"])
            expect(before).to_contain_text("Ð")
            tab.get_by_role("link", name="euc-tw").click()
            expect(after).to_contain_text(next(s["text"] for s in SAMPLES if s["encoding"] == "EUC-TW"))
            proxy_port = int(re.findall(r":(\d+)", tab.locator("iframe").last.get_attribute("src"))[0])
        finally:
            demo.terminate()
    assert demo.returncode == 0
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", proxy_port)) != 0
