import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unbake._encodings.repertoires import character_sets


def test_shares_count_only_characters_of_a_script():
    scripts = character_sets("東京のテレビ, 12 TVs!").scripts
    assert scripts == pytest.approx({"Katakana": 3 / 9, "Latin": 3 / 9, "Han": 2 / 9, "Hiragana": 1 / 9})
    assert list(scripts)[2:] == ["Han", "Hiragana"]


@pytest.mark.parametrize(
    ("text", "scripts"),
    [
        ("", {}),
        ("1 + 1 😀 \ud800", {}),
        (unicodedata.normalize("NFD", "é"), {"Latin": 1}),
        ("Ａ", {"Latin": 1}),
        ("𠀀々", {"Han": 1}),
        ("𐌀", {"Old Italic": 1}),
    ],
    ids=ascii,
)
def test_scripts_are_those_of_unicode(text, scripts):
    assert character_sets(text).scripts == scripts


@pytest.mark.parametrize(
    ("text", "holding", "lacking"),
    [
        ("\ufeffplain", {"US-ASCII", "windows-1252", "GBK", "IBM037"}, {"UTF-8", "UTF-16LE"}),
        ("简体中文", {"GBK", "HZ-GB-2312", "ISO-2022-CN"}, {"Shift_JIS", "EUC-KR", "windows-1252"}),
        ("繁體中文", {"GBK", "Big5", "EUC-TW"}, {"HZ-GB-2312"}),
        ("한국어", {"EUC-KR", "Johab", "ISO-2022-KR", "gb18030"}, {"GBK", "Big5"}),
        ("똠", {"EUC-KR", "Johab"}, {"ISO-2022-KR", "GBK"}),
        ("Привет", {"GBK", "KOI8-R", "windows-1251"}, {"windows-1252", "US-ASCII"}),
        ("①髙～", {"Shift_JIS", "EUC-JP", "ISO-2022-JP"}, {"EUC-KR"}),
        ("¥", {"windows-1252", "ISO-2022-JP"}, {"EUC-JP"}),
        ("€", {"GBK", "Big5", "ISO-8859-15"}, {"ISO-8859-2"}),
        ("Tiếng Việt", {"windows-1258", "VISCII"}, {"windows-1252"}),
        ("😀\ufffd", {"gb18030"}, {"GBK", "windows-1253"}),
    ],
)
def test_repertoires(text, holding, lacking):
    repertoires = set(character_sets(text).repertoires)
    assert holding <= repertoires
    assert not lacking & repertoires


@given(st.text(st.characters()), st.text(max_size=3))
def test_more_text_never_fits_more_encodings(text, more):
    sets = character_sets("a" + text)
    assert sum(sets.scripts.values()) == pytest.approx(1)
    assert set(character_sets("a" + text + more).repertoires) <= set(sets.repertoires)


def test_bytes_are_refused():
    with pytest.raises(TypeError, match=r"unbake\.decode"):
        character_sets(b"text")
