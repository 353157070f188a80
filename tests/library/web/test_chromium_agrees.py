"""A real Chromium as the oracle for what we say that browsers do."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from library.encodings.test_decoders import tricky_bodies
from library.web.declared_pages import PAGES
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS

LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
RESPONSES = list(PAGES.values())
# Where Chromium 156 departs from the Encoding Standard, which we follow.
CHROMIUM_FAULTS = {
    "Big5": rb"\x88[\x62\x64\xa3\xa5]",  # the four codes for two characters
    "EUC-JP": rb"\x8f[\xa1-\xfe][^\xa1-\xfe]",  # stays in JIS X 0212 after an error
    "ISO-2022-JP": rb"\x1b[$(][^BJI@]",  # drops an error after a bad escape
}


class Origin(BaseHTTPRequestHandler):
    def do_GET(self):
        number = self.path.removeprefix("/")
        content_type, body, _ = RESPONSES[int(number) if number.isdigit() else 0]
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def page(chromium_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=LOOPBACK_ONLY).new_page()


@pytest.fixture
def origin():
    with ThreadingHTTPServer(("127.0.0.1", 0), Origin) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_chromium_takes_the_same_declarations(page, origin):
    differing = {}
    for number, (name, (_, _, encoding)) in enumerate(PAGES.items()):
        page.goto(f"{origin}/{number}")
        taken = page.evaluate("document.characterSet")
        if taken != (encoding or "windows-1252"):
            differing[name] = taken
    assert differing == {}


def test_chromium_decodes_damaged_text_alike(page):
    script = """([label, bodies]) => JSON.stringify(bodies.map(
        hex => new TextDecoder(label).decode(Uint8Array.from(hex.match(/../g) ?? [], x => parseInt(x, 16)))
    ))"""
    differing = {}
    for row in ENCODINGS.values():
        if row.in_browsers:
            bodies = [bytes(range(256))]
            if row.family != "single-byte":
                fault = re.compile(CHROMIUM_FAULTS.get(row.name, rb"(?!)"))
                bodies += [body for body in tricky_bodies(3000) if not fault.search(body)]
            texts = json.loads(page.evaluate(script, [row.name, [body.hex() for body in bodies]]))
            for body, text in zip(bodies, texts, strict=True):
                if decode_as(body, row.name) != text:
                    differing.setdefault(row.name, []).append(
                        (body.hex(" "), text, decode_as(body, row.name))
                    )
    assert differing == {}
