"""What is rewritten comes out right, and what may be saved, hashed or resumed keeps its bytes."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import unbake
from library.bodies import texts
from library.response.test_plan import CHROMIUM, FETCH, FIREFOX, LINK, RUSSIAN, planned
from unbake._response import exchange as exchanges
from unbake._response.exchange import VARY

strays = st.sampled_from([b"", b"\xa9", b"\x92", b"\xe9t\xe9", "Ã©tÃ©".encode(), b"plain words"])
documents = st.lists(texts | strays, min_size=1, max_size=4).map(b"\n".join)
types = st.sampled_from(["text/html", "text/plain", "text/markdown", "text/csv", "application/rss+xml"])
labels = st.sampled_from(
    ["", "; charset=ISO-8859-1", "; charset=utf-8", "; charset=koi8-r", "; charset=sjis"]
)


@given(documents, types, labels, st.booleans())
def test_utf8_delivers_the_text_of_decode(body, media_type, label, mend):
    content_type = media_type + label
    assume(body and unbake.detect(body, content_type=content_type).encoding)
    made, _ = planned(body, content_type, to_utf8=True, mode="mend" if mend else "repair")
    delivered = (body if made.body is None else made.body).decode().replace('<meta charset="utf-8">', "")
    assert delivered == unbake.decode(body, content_type=content_type, mend=mend)


def test_a_dos_text_that_a_browser_would_save_keeps_its_bytes():
    text = "Größe wählen, dann für später zurückstellen. ╔═══╗ ║ Menü ║\r\n".encode("cp437") * 9
    assert planned(text, "text/plain", asked=CHROMIUM | LINK)[0].action == "transcoded"
    for details in ({}, {"mode": "mend"}, {"to_utf8": True}):
        assert planned(b"\x10 " + text, "text/plain", asked=CHROMIUM | LINK, **details)[0].body is None


@pytest.mark.parametrize("text", [RUSSIAN, "Привет"])
def test_with_utf8_a_browsers_script_gets_only_a_label(text):
    code = f'say("{text}")'.encode("cp1251")
    for asked in (FETCH, {"Sec-Fetch-Dest": "script"}):
        made, _ = planned(code, "text/javascript", asked=asked, to_utf8=True)
        assert (made.body, made.charset) == (None, "windows-1251")
    assert planned(code, "text/javascript", to_utf8=True)[0].body == f'say("{text}")'.encode()


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ('<a href="/я?q=да&amp;n=1#я">', '<a href="/я?q=%E4%E0&amp;n=1#я">'),
        ("<A class=x HREF=/?q=да>", "<A class=x HREF=/?q=%E4%E0>"),
        ("<frame src='?q=&#1103;&uuml;'>", "<frame src='?q=%FF%26%23252%3B'>"),
        ('<a href="mailto:a@b.test?subject=да" title="да?да">', None),
        ('<textarea><a href="?q=да"></textarea> href="?q=да"', None),
        ("<form action=/f>", '<form accept-charset="windows-1251" action=/f>'),
        ("<form accept-charset=koi8-r>", None),
    ],
)
def test_a_transcoded_page_asks_the_server_for_what_it_did(written, sent):
    page = f"{written}<p>{RUSSIAN}".encode("cp1251")
    made, _ = planned(page, "text/html; charset=windows-1251", asked=CHROMIUM | LINK, to_utf8=True)
    assert made.body.decode() == f'<meta charset="utf-8">{sent or written}<p>{RUSSIAN}'


@pytest.mark.parametrize(
    "asked", [CHROMIUM | LINK, FIREFOX | LINK, CHROMIUM, FETCH, {}, {"Range": "bytes=0-"}]
)
@pytest.mark.parametrize(
    ("body", "media_type", "mode"),
    [
        (RUSSIAN.encode("cp855"), "text/plain", "repair"),
        (f"WEBVTT\n\n{RUSSIAN}".encode("cp1251"), "text/vtt", "repair"),
        (f'["{RUSSIAN}"]'.encode("cp1251"), "application/json", "mend"),
        (f"<p>{RUSSIAN}".encode().decode("latin-1").encode(), "text/html; charset=utf-8", "mend"),
    ],
)
def test_every_variant_of_a_rewritten_body_has_vary(asked, body, media_type, mode):
    assert planned(body, media_type, asked=asked, mode=mode)[1]["Vary"] == VARY.decode()
    assert "Vary" not in planned(RUSSIAN.encode(), media_type, asked=asked, mode=mode)[1]


def test_vary_names_every_request_header_that_is_read():
    class Watched(dict):
        def get(self, name, default=None):
            read.add(name)
            return super().get(name, default)

        def __contains__(self, name):
            return self.get(name) is not None

    read = set()
    frame = {"Sec-Fetch-Dest": "iframe"}
    for asked in (FIREFOX | LINK, CHROMIUM | LINK, FETCH, frame, {"Sec-Fetch-Dest": "empty"}):
        headers = Watched({name.lower().encode(): value.encode() for name, value in asked.items()})
        assert not exchanges.read_exchange(200, {}, headers).keeps_body
    assert read == set(VARY.lower().split(b", "))


def test_an_ascii_start_is_no_finding():
    made, _ = planned(b"<p>Loading", waited=3)
    assert (made.encoding, made.detection) == (None, None)
