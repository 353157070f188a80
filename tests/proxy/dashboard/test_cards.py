"""The cards that show a page under each likely encoding."""

import pytest

import unbake
from proxy.kit import CHINESE, POLISH, RUSSIAN, page
from proxy.log.decisions import decided
from unbake_proxy._dashboard import cards as card_maker
from unbake_proxy._log.previews import KeptBody

UNJUDGED = {"encoding": None, "confidence": None, "method": None, "action": "untouched"}


def cards(body, memory=None, is_markup=True, **fields):
    kept = KeptBody(decided(**fields), body, "http://a.test/", "", is_markup, False)
    return card_maker.cards(kept, memory or unbake.SiteMemory())


@pytest.mark.parametrize(
    "ballast",
    [
        f"<style>/* стиль */{'a { color: red } ' * 5000}</style>",
        f"<script>{'f(1);' * 400_000}</script>",
        f"<img alt=я src='data:,{'A' * 90_000}'>",
        f"<!-- да {'<b>' * 30_000} -->",
    ],
    ids=["style", "script", "attribute", "comment"],
)
def test_a_card_reaches_the_text_behind_whatever_comes_first(ballast):
    first = cards(page(RUSSIAN, "cp1251", f"<title>A &amp; B</title>{ballast}"))[0]
    assert (first.title, first.text) == ("A & B", RUSSIAN)


def test_text_that_only_a_script_holds_is_shown():
    script = f"{'var a = 1;' * 500} var words = ['<b>{CHINESE}'];"
    assert (
        f"<b>{CHINESE}" in cards(script.encode("gbk"), encoding="GBK", role="script", is_markup=False)[0].text
    )
    assert CHINESE in cards(page("Hi", "gbk", f"<script>{script}</script>"), encoding="GBK")[0].text


def test_cards_follow_site_memory_and_the_decision():
    memory, short = unbake.SiteMemory(), "<p>ś</p>".encode("iso8859-2")
    for _ in range(5):
        unbake.detect(page(POLISH, "iso8859-2"), url="http://a.test/", memory=memory)
    assert cards(short, **UNJUDGED)[0].encoding != "ISO-8859-2"
    assert cards(short, memory, **UNJUDGED)[0].encoding == "ISO-8859-2"
    assert "IBM855" in [card.encoding for card in cards(short, encoding="IBM855")]


def test_blocks_part_words_and_broken_markup_is_passed_over():
    body = page(f"{RUSSIAN}<br>a<b>b</b><![ if x]><![endif]><td>c&#{'9' * 5000}", "cp1251")
    assert cards(body)[0].text == f"{RUSSIAN} ab c"
