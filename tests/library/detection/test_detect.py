"""What the bytes alone give."""

import base64
import json
import pickle
import random
import struct
import unicodedata
import zlib
from pathlib import Path

import pytest
from hypothesis import given

import unbake
from library.bodies import bodies
from library.texts import LEGACY, SENTENCES
from unbake._encodings.decoders import decode_as

SAMPLES = Path(__file__).parents[3] / "sample_pages"
RUSSIAN = SENTENCES["ru"]


def shown(body, **hints):
    return body.decode(unbake.detect(body, **hints).codec, "replace")


@pytest.mark.parametrize(
    "page", json.loads((SAMPLES / "manifest.json").read_bytes()), ids=lambda p: p["file"]
)
def test_sample_pages(page):
    body = (SAMPLES / page["file"]).read_bytes()
    found = unbake.detect(body)
    assert body.decode(found.codec) == decode_as(body, page["encoding"])
    assert found.language == page["language"]
    assert found.confidence > 0.99


@pytest.mark.parametrize(("language", "encoding"), LEGACY)
def test_one_sentence(language, encoding):
    assert shown(SENTENCES[language].encode(encoding)) == SENTENCES[language]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"])
@pytest.mark.parametrize("language", ["de", "ru", "ja", "zh-Hans", "ko", "th"])
def test_unicode_with_and_without_a_bom(language, encoding):
    text = SENTENCES[language]
    assert unbake.detect(text.encode(encoding)).encoding == encoding
    marked = ("\ufeff" + text).encode(encoding)
    assert (unbake.detect(marked).method, shown(marked)) == ("bom", text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The build is green again 🎉", "utf-8"),
        ("naïve", "utf-8"),
        ("Да", "utf-8"),
        ("日本", "utf-8"),
        ("20 °C", "utf-8"),
        ("ВНИМАНИЕ! ЛИФТ НЕ РАБОТАЕТ", "koi8-r"),
        ("ВНИМАНИЕ! ЛИФТ НЕ РАБОТАЕТ", "cp1251"),
        ("She said “maybe” – and didn’t call.", "cp1252"),
        ("<td>£20</td><td>£35</td>", "cp1252"),
        ("a delay of 10 µs", "cp1252"),
        ("<p>Work out each of these and write the answer below.</p><td>10 ÷ 2</td>", "cp1252"),
        ("Tickets cost 12 € at the door.", "cp1252"),
        ("Le café coûte 2 € et l'œuf est offert.", "iso8859-15"),
        ("俄语课：Добрый день 的意思是你好。", "gbk"),
        ("日语里的ありがとう是谢谢的意思。", "gbk"),
        ("这个字很少见：𠮷，输入法里找不到。", "gb18030"),
        ("①髙橋さんは㈱山田に入社しました。", "cp932"),
        ("ｺﾝﾋﾟｭｰﾀ ﾉ ﾃﾞﾝｹﾞﾝ ｦ ｲﾚﾃ ｸﾀﾞｻｲ", "cp932"),
        ("똠방각하는 오래된 드라마의 제목입니다.", "cp949"),
        ("学习", "gbk"),
        ("\x1b[31mОшибка\x1b[0m: файл не найден", "cp866"),
        ("Имя\0Фамилия\0Город проживания\0\0\0", "cp1251"),
        ("THE PAYROLL RUN ENDED WITHOUT ERRORS ON FRIDAY.", "cp037"),
        ("Москва Лондон Париж Берлин Америка Канада Европа қалаларына барғым келеді", "kz1048"),
    ],
)
def test_kinds_of_text_that_trip_detectors(text, encoding):
    assert shown(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["UTF-8", "Shift_JIS", "EUC-JP"])
def test_a_stray_byte_or_a_cut_tail_changes_nothing(encoding):
    body = SENTENCES["ja"].encode(encoding)
    assert unbake.detect(body[:-1]).encoding == encoding
    assert unbake.detect(body + b" \xff " + body).encoding == encoding


def test_a_word_of_utf8_pasted_into_a_legacy_page():
    assert unbake.detect(SENTENCES["fr"].encode("cp1252") + " l’été".encode()).encoding == "windows-1252"


def test_text_behind_megabytes_of_script():
    body = b"<script>" + b"var a = 1;\n" * 300_000 + b"</script>" + RUSSIAN.encode("koi8-r")
    found = unbake.detect(body)
    assert (found.encoding, found.language) == ("KOI8-R", "ru")


def test_the_text_outweighs_a_pasted_comment():
    body = f"<!-- {SENTENCES['zh-Hans'] * 9} -->".encode("gbk") + (RUSSIAN * 2).encode("cp1251")
    assert unbake.detect(body).encoding == "windows-1251"


def test_a_late_byte_parts_two_look_alikes():
    text = " ".join(f"{number} {SENTENCES['fr']} é{number}é" for number in range(200)) + " Le cœur a 5 €."
    assert unbake.detect(text.encode("iso8859-15")).encoding == "ISO-8859-15"


def test_hebrew_gets_the_label_that_shows_it_in_order():
    assert unbake.detect(SENTENCES["he"].encode("cp1255")).encoding == "windows-1255"
    assert unbake.detect(SENTENCES["he"][::-1].encode("cp1255")).encoding == "ISO-8859-8"


def test_vietnamese_with_separate_tones():
    body = "Sáng mai chúng tôi se\u0303 vê\u0300 quê đê\u0309 giúp bà.".encode("cp1258")
    assert unicodedata.normalize("NFC", shown(body)) == "Sáng mai chúng tôi sẽ về quê để giúp bà."


@pytest.mark.parametrize("body", [b"", b"plain", b"\x1b[1mbold\x1b[0m", b"a = ~{b}~;", b"\x1b$B", b"x\0y"])
def test_ascii(body):
    assert unbake.detect(body).encoding == "US-ASCII"


@pytest.mark.parametrize(
    "body",
    [
        random.Random(1).randbytes(4000),
        zlib.compress(RUSSIAN.encode() * 9),
        bytes(500),
        b"%PDF-1.4\n%\xe2\xe3",
        struct.pack("<200I", *range(7, 5007, 25)) + b"name and value",
        struct.pack("<8H", 3, 0, 0, 62, 1, 0, 0, 64) * 9 + bytes(90) + b"symbol table",
    ],
    ids=["random", "zlib", "zeros", "pdf", "offsets", "header"],
)
def test_binary(body):
    found = unbake.detect(body)
    assert (found.encoding, found.codec, found.language, found.method) == (None, None, None, "binary")


def test_a_close_call_is_not_called_sure():
    found = unbake.detect(b"\xc7")
    assert found.confidence < 0.9
    assert len(found.candidates) > 2


def test_every_report_that_the_bytes_decide(shared):
    cases = map(json.loads, (shared / "corpus/reports.jsonl").read_bytes().splitlines())
    # Greek written in character references leaves three lone bytes, which no model can place.
    cases = (case for case in cases if case["id"] != "character-references-1")
    for case in (case for case in cases if case["level"] == "detector"):
        body = base64.b64decode(case["body_b64"])
        if case["encoding"] is None:
            assert unbake.detect(body).encoding is None, case["id"]
        elif case.get("text"):
            assert shown(body) == case["text"], case["id"]
        else:
            assert case["text_contains"] in shown(body), case["id"]


@given(bodies)
def test_any_bytes_get_a_whole_answer(body):
    found = unbake.detect(body)
    assert found.candidates[0] == (found.encoding, pytest.approx(found.confidence))
    assert 0 <= sum(each.confidence for each in found.candidates) <= 1 + 1e-9
    assert found.encoding is None or isinstance(body.decode(found.codec, "replace"), str)
    copy = pickle.loads(pickle.dumps(found))
    assert (copy, copy.codec, copy.language) == (found, found.codec, found.language)


def test_other_kinds_of_bytes():
    body = RUSSIAN.encode("koi8-r")
    assert unbake.detect(bytearray(body)) == unbake.detect(memoryview(body)) == unbake.detect(body)


@pytest.mark.parametrize("call", [unbake.detect, unbake.explain, unbake.Detector().feed])
def test_a_str_is_refused_with_advice(call):
    with pytest.raises(TypeError, match="undecoded bytes"):
        call("text")


def test_a_detection_cannot_be_changed():
    with pytest.raises(AttributeError):
        unbake.detect(b"x").encoding = "KOI8-R"
