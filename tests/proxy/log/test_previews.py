"""What is kept for the dashboard."""

import pytest

from proxy.kit import RUSSIAN, page
from proxy.log.decisions import SOUND, SUSPECT, decided
from unbake_proxy._log.previews import MAX_BYTES, MAX_PAGES, Previews

BODY = page(RUSSIAN, "cp1251")
UNJUDGED = {"encoding": None, "confidence": None, "method": None, "action": "untouched"}


def offer(previews, body=BODY, *, query="", is_private=False, is_markup=True, **fields):
    previews.offer(
        decided(**fields), body, url="http://a.test/", query=query, is_markup=is_markup, is_private=is_private
    )
    return previews.of_site("a.test:80")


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
    assert not any(page.body for page in offer(previews, **fields).values())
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
