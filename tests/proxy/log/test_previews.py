"""What is kept for the dashboard, and the cards that are made of it."""

import pytest

import unbake
from proxy.kit import CHINESE, POLISH, RUSSIAN, page
from proxy.log.decisions import SOUND, SUSPECT, decided
from unbake_proxy._dashboard.readings import readings
from unbake_proxy._log.previews import MAX_BYTES, MAX_PAGES, Previews

BODY = page(RUSSIAN, "cp1251")
UNJUDGED = {"encoding": None, "confidence": None, "method": None, "action": "untouched"}


def offer(previews, body=BODY, *, query="", is_private=False, is_markup=True, **fields):
    previews.offer(
        decided(**fields), body, url="http://a.test/", query=query, is_markup=is_markup, is_private=is_private
    )
    return previews.of_site("a.test:80")


def cards(body, memory=None, **fields):
    (kept,) = offer(Previews(), body, **fields).values()
    return readings(kept, memory or unbake.SiteMemory())


@pytest.mark.parametrize(
    "fields",
    [
        {"is_private": True},
        {"is_private": True, **SUSPECT},
        SOUND,
        SOUND | {"flag": "mendable"},
        {"method": "bom", "encoding": "UTF-8"},
        {"declared": "UTF-8", "method": "pin", "action": "pinned", "flag": "suspect"},
        UNJUDGED | {"declared": "windows-1251"},
    ],
)
def test_private_and_soundly_labelled_pages_are_kept_only_while_the_user_asks(fields):
    previews = Previews()
    previews.ask_for("other.test:80")
    assert not offer(previews, **fields)
    previews.ask_for("a.test:80")
    assert offer(previews, **fields)
    previews.stop_asking_for("a.test:80")
    assert not previews.of_site("a.test:80")


@pytest.mark.parametrize("fields", [{}, SUSPECT, UNJUDGED, {"role": "script"}])
def test_a_page_in_doubt_is_kept(fields):
    assert offer(Previews(), **fields)


def test_error_pages_data_and_ascii_are_never_kept():
    previews = Previews()
    previews.ask_for("a.test:80")
    assert not offer(previews, role="error") | offer(previews, role="data")
    assert not offer(previews, b"<h1>Hello</h1>", encoding="windows-1252")


def test_pages_that_differ_by_query_have_a_preview_each():
    previews = Previews()
    for query in ("t=1&PHPSESSID=a", "t=2", "t=1&PHPSESSID=b"):
        kept = offer(previews, query=query)
    assert list(kept) == [("/", "t=1"), ("/", "t=2")]


def test_previews_are_bounded():
    previews = Previews()
    for number in range(MAX_PAGES + 5):
        kept = offer(previews, path=f"/{number}")
    assert len(kept) == MAX_PAGES
    for number in range(30):
        kept = offer(previews, BODY * 10_000, path=f"/{number}")
    assert MAX_BYTES / 2 < sum(len(each.body) for each in kept.values()) <= MAX_BYTES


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


def test_cards_that_agree_at_the_start_show_where_they_differ():
    body = page(f"{RUSSIAN * 6} Київ", "koi8-u")
    shown = {card.encoding: card.text for card in cards(body, encoding="KOI8-U", declared="KOI8-R")}
    assert "Ки╖в" in shown["KOI8-R"]


def test_cards_follow_site_memory_and_the_decision():
    memory, short = unbake.SiteMemory(), "<p>ś</p>".encode("iso8859-2")
    for _ in range(5):
        unbake.detect(page(POLISH, "iso8859-2"), url="http://a.test/", memory=memory)
    assert cards(short, **UNJUDGED)[0].encoding != "ISO-8859-2"
    assert cards(short, memory, **UNJUDGED)[0].encoding == "ISO-8859-2"
    shown = cards(short, encoding="ISO-8859-2", confidence=0.95)
    assert shown[0][:2] == ("ISO-8859-2", 0.95)
    assert sum(card.probability for card in shown) <= 1.0001


def test_blocks_part_words_and_broken_markup_is_passed_over():
    body = page(f"{RUSSIAN}<br>a<b>b</b><![ if x]><![endif]><td>c&#{'9' * 5000}", "cp1251")
    assert cards(body)[0].text == f"{RUSSIAN} ab c"
