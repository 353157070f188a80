"""8-bit text with UTF-16 appended to it, or with raw binary fields."""

import random

import pytest

import unbake
from library.texts import SENTENCES

HEADS = {
    "build/\n*.tmp\n": "US-ASCII",
    "build/\n*.bak": "US-ASCII",  # with no line end
    "09:14 job started\r\n" * 999: "US-ASCII",
    SENTENCES["fr"] + "\r\n": "UTF-8",
    SENTENCES["ru"] + "\r\n": "windows-1251",
}
TAILS = ["secrets.json\r\n", SENTENCES["de"] + "\r\n", SENTENCES["uk"] + "\r\n", SENTENCES["ja"] + "\r\n"]


@pytest.mark.parametrize("tail", TAILS, ids=["ASCII", "de", "uk", "ja"])
@pytest.mark.parametrize("head", HEADS, ids=["lines", "no line end", "long", "UTF-8", "legacy"])
def test_text_with_a_utf16_tail_is_never_sure(head, tail):
    body = head.encode(HEADS[head]) + tail.encode("utf-16-le")
    found = unbake.detect(body)
    assert found.confidence < 0.9
    assert unbake.decode(body).startswith(head)


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE"])
@pytest.mark.parametrize("language", ["ru", "ja", "zh-Hans", "ko", "th", "de"])
def test_utf16_throughout_stays_sure(language, encoding):
    found = unbake.detect(f"{SENTENCES[language]}\r\nend of file\r\n".encode(encoding))
    assert (found.encoding, found.confidence > 0.99) == (encoding, True)


def dump(text, encoding, field_bytes):
    draw = random.Random(field_bytes).randbytes
    rows = (
        b"insert into notes values (%d, '%b', '%b');\n" % (number, draw(field_bytes), word.encode(encoding))
        for number, word in enumerate(text.split() * 2)
    )
    return b"-- notes, saved on Monday\n" + b"".join(rows)


@pytest.mark.parametrize("field_bytes", [8, 20, 1000])
@pytest.mark.parametrize("language", ["fr", "cs", "el", "ko"])
def test_utf8_with_binary_fields(language, field_bytes):
    text = unbake.decode(dump(SENTENCES[language], "utf-8", field_bytes))
    assert all(f"'{word}'" in text for word in SENTENCES[language].split())


@pytest.mark.parametrize("field_bytes", [8, 20, 1000])
def test_binary_fields_do_not_make_legacy_text_utf8(field_bytes):
    assert unbake.detect(dump(SENTENCES["ru"], "cp1251", field_bytes)).encoding != "UTF-8"
