import html

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from unbake._web.markup import visible_text


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("", ""),
        ("<!DOCTYPE html><title>Радио</title><p>один<p>два<br>три", "Радио один два три"),
        ("<b>П</b>ри<!-- x -->вет, <i>мир</i> !", "Привет, мир !"),
        ("a\r\n\t b&nbsp;&nbsp;c", "a b c"),
        ("caf&eacute; &#1078;&#x436; &lt;b&gt; &copy 1 &bogus;", "café жж <b> © 1 &bogus;"),
        ("1 < 2 > 0 <", "1 < 2 > 0 <"),
        ('<a title="x > y" href=a"b>link</a>', "link"),
        ("a<SCRIPT>if (1 <b) '</p>'</script >b<style>p > a {}</style>c", "a b c"),
        ("<script><!-- write('<script></script>'); hidden --></script>seen", "seen"),
        ("<script><!-- never closed </script>seen", "seen"),
        ("<scripture>seen</scripture>", "seen"),
        ("<?xml version='1.0'?><item><![CDATA[新闻 <b>一</b>]]></item>", "新闻 一"),
        ("seen<!-- cut", "seen"),
        ('seen<a href="cut', "seen"),
        ("seen<script>cut", "seen"),
    ],
)
def test_what_a_reader_sees(page, text):
    assert visible_text(page, 100) == text


WORDS = st.text("aé中ж <>&\n", max_size=8).map(html.escape)
ATTRIBUTES = st.sampled_from(["", " class=a", ' title="a > b"', " alt='\"' hidden"])
UNSEEN = st.sampled_from(["<!-- <p>a -->", "<script>1 < '<p>'</script>", "<style>a > b {}</style>", "<br/>"])


def element(children):
    parts = st.tuples(
        st.sampled_from(["p", "b", "DIV", "span", "td"]), ATTRIBUTES, st.lists(children, max_size=4)
    )
    return parts.map(lambda part: f"<{part[0]}{part[1]}>{''.join(part[2])}</{part[0]}>")


PAGES = element(st.recursive(WORDS | UNSEEN, element))


@given(PAGES)
def test_beautiful_soup_sees_the_same_characters(page):
    expected = BeautifulSoup(page, "html.parser").get_text()
    assert visible_text(page, 10_000).replace(" ", "") == "".join(expected.split())


@given(PAGES | st.text("<>!-/ab &;"), st.integers(0, 30))
def test_the_limit_only_cuts(page, limit):
    assert visible_text(page, limit) == visible_text(page, 10_000)[:limit]


def test_long_text_is_not_cut_inside_a_reference():
    for padding in range(8):
        assert visible_text("x" * padding + "&eacute;" * 1000, 10_000) == "x" * padding + "é" * 1000


def test_a_reference_of_endless_digits_does_not_raise():
    assert visible_text("&#" + "9" * 10_000, 1) == "\ufffd"


@pytest.mark.parametrize(
    "piece", ["<!--", "<a ", '<b a="', "<b>", "<script><!--<script>", "<style>", "<![CDATA[", " "]
)
def test_markup_built_to_be_quadratic_still_finishes(piece):
    assert visible_text(piece * 200_000, 100).strip("<!-") == ""
