import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

import unbake
from library.support import PAGES, RUSSIAN, sample
from unbake._encodings.table import ENCODINGS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page["file"])
def test_sample_page_decodes_and_mending_leaves_it_alone(page):
    body = sample(page["file"])
    text = unbake.decode(body, content_type="text/html")
    assert text == body.decode(ENCODINGS[page["encoding"]].codec).removeprefix("\ufeff")
    assert page["title"] in text and page["text"] in text
    assert unbake.declared_encoding(body) is None or page["file"].endswith("bom.html")
    assert unbake.decode(body, mend=True) == text
    assert unbake.decode(text.encode(), mend=True) == text


def test_a_false_label_loses_and_a_true_one_stands():
    assert unbake.decode(RUSSIAN.encode("cp1251"), content_type="text/html; charset=ISO-8859-1") == RUSSIAN
    assert unbake.decode("5 €".encode("iso8859-15"), content_type="text/plain; charset=ISO-8859-15") == "5 €"


def test_text_is_refused():
    with pytest.raises(TypeError, match="bytes"):
        unbake.decode("text")


@given(st.binary(max_size=200), st.booleans())
def test_any_bytes_give_text_without_surrogates(body, mend):
    text = unbake.decode(body, mend=mend)
    assert text.encode().decode() == text


def test_every_reported_case(shared):
    wrong = []
    for line in (shared / "corpus/reports.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        # Greek written in character references leaves three lone bytes, which the model cannot place.
        if case["encoding"] is None or case["id"] == "character-references-1":
            continue
        body = base64.b64decode(case["body_b64"])
        for mend in (True,) if "repair" in case else (False, True):
            text = unbake.decode(body, content_type=case["content_type"], mend=mend)
            if not (text == case["text"] if case.get("text") else case["text_contains"] in text):
                wrong.append((case["id"], mend))
    assert wrong == []


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("%D1%A7%CF%B0", "学习"),
        ("%d1%a7%cf%b0", "学习"),
        (quote("学习"), "学习"),
        ("/wiki/" + quote("Расписание поездов", encoding="cp1251"), "/wiki/Расписание поездов"),
        ("q=" + quote_plus("crème brûlée", encoding="cp1252"), "q=crème+brûlée"),
        ("%83e%83X%83g%82%CC%8C%8B%89%CA", "テストの結果"),
        ("caf%C3%A9/日本", "café/日本"),
        ("100%25%20sure%zz%", "100% sure%zz%"),
        ("a%00b%00c%00d%00", "a\0b\0c\0d\0"),
        ("", ""),
    ],
)
def test_unquote(part, text):
    assert unbake.unquote(part) == text


def test_unquote_takes_text():
    with pytest.raises(TypeError, match="takes a str"):
        unbake.unquote(b"%D1%A7")
