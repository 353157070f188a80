"""Text that was garbled, and then lost bytes to an editor, a filter or a database."""

import json
import re
import unicodedata

import pytest

import unbake

LOSSES = {
    "dropped": lambda text: re.sub("[\x80-\x9f]", "", text),
    "marked": lambda text: re.sub("[\x80-\x9f]", "\ufffd", text),
    "question marks": lambda text: re.sub("[^\0-\x7f\xa0-\xff]", "?", text),
    "straightened": lambda text: re.sub("[‘’‚]", "'", re.sub("[“”„]", '"', text)),
    "normalized": lambda text: unicodedata.normalize("NFKC", text),
    "spaces": lambda text: re.sub("[\xa0 ]+", " ", text),
    "soft hyphens": lambda text: text.replace("\xad", ""),
}


def garbled(text):
    return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode())


def mended(text):
    return unbake.decode(text.encode(), mend=True)


@pytest.mark.parametrize(
    ("loss", "text"),
    [
        ("dropped", "Água fresca e pão quente na estação"),
        ("dropped", "Večer půjdeme společně do divadla"),
        ("dropped", "Наш поезд остановился возле моста"),
        ("dropped", "She called it “fine” and left the café"),
        ("marked", "Το πρωί πήγαμε στην αγορά"),
        ("marked", "Wszyscy lubią Łukasza"),
        ("question marks", "Übung für große Kinder"),
        ("straightened", "ATENCIÓN: el señor llegará MAÑANA"),
        ("straightened", "Ältere Gäste dürfen früher kommen"),
        ("straightened", "Дорога домой была долгой"),
        ("normalized", "It’s late, and they haven’t called"),
        ("normalized", "La fenêtre de la bibliothèque est fermée"),
        ("normalized", "La canción número uno del año"),
        ("normalized", "Завтра мы поедем на море"),
        ("spaces", "Il est déjà allé à la gare"),
        ("spaces", "因为下雨，我们没有参加比赛"),
        ("soft hyphens", "Todavía quedan dos días de otoño"),
    ],
    ids=ascii,
)
def test_the_model_fills_in_a_lost_byte(loss, text):
    damaged = LOSSES[loss](garbled(text))
    assert damaged != garbled(text)
    assert mended(damaged) == text


@pytest.mark.parametrize(
    "doubtful",
    [
        'open all day â€" except Sundays',  # either dash
        "Thatâ??s all",
        "Well done ðŸ‘",  # 👍 or 👏
        "O P I N I Ã O",
        "A MAÇÃ DA IRMÃ NÃO CAIU",
        '<img alt="PANAMÃ">',
    ],
    ids=ascii,
)
def test_what_the_model_is_not_sure_of_stays(doubtful):
    assert mended(doubtful) == doubtful
    assert mended(f"{doubtful}\nO cafÃ© estÃ¡ pronto") == f"{doubtful}\nO café está pronto"


def test_a_quote_that_ends_a_string_is_not_taken_for_a_lost_byte():
    body = '{"title": "La estaciÃ³n ya CERRÃ", "city": "LeÃ³n"}'
    assert json.loads(mended(body)) == {"title": "La estación ya CERRÃ", "city": "León"}


def test_chinese_that_lost_bytes_is_not_taken_for_gbk():
    assert "图书馆" in mended(LOSSES["dropped"](garbled("周末的图书馆里坐满了准备参加考试的名校同学")))


@pytest.mark.parametrize("form", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ["\ufeffOK", "\ufeffDisk  Free\r\nC:    12\r\n", "Prüfung läuft, bitte warten\r\n"]
)
def test_utf16_that_was_resaved_as_utf8(text, form):
    assert mended(text.encode(form).decode("cp1252")) == text.removeprefix("\ufeff")


def test_an_ellipsis_added_to_a_misread_headline():
    headline = "내일 아침 전국에 많은 비가 내린다"
    assert mended(headline.encode("cp949").decode("latin-1") + "…") == headline + "…"


def test_two_losses_in_one_character_are_not_guessed():
    damaged = "毛の根元は白い".encode().decode("cp1251").replace("\xa0", " ")
    assert set(mended(damaged)) <= set(damaged + "毛の根元は白い")
