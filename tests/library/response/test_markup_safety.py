from hypothesis import given, settings
from hypothesis import strategies as st

from unbake._encodings.decoders import decode_as
from unbake._response import markup_safety

KANJI = "写真、実は次の週末です".encode("iso2022_jp").decode()
PIECES = [
    *(
        KANJI,
        '\x1b$B">\x1b(B',
        '\x1b$B"><b>!\x1b(B',
        "\x1b$B-->!\x1b(B",
        "\x1b$B</script>!\x1b(B",
        "\x1b$B'>\x1b(B",
    ),
    *("<p>", '<a b="', "<a b='", "<a b=", '"', "'", ">", "<", " onclick=f() ", "<i>", "<!--", "-->", " "),
    *("<script>", "</script>", "</script ", "<title>", "</TITLE>", "<unbake-probe>", "</a "),
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_the_short_check_clears_no_page_that_the_whole_one_refuses(rest):
    plain = f"<p>{KANJI} {rest}"
    if markup_safety._doubtful_pieces_stay_inert(plain):
        shown = markup_safety._tags(decode_as(plain.encode(), "ISO-2022-JP"))
        assert not markup_safety._adds_live_parts(shown, markup_safety._tags(markup_safety._defused(plain)))


def test_the_short_check_clears_an_ordinary_page():
    page = (
        f'<title>{KANJI}</title><!-- {KANJI} --><p class="a">{KANJI}<img alt="{KANJI}"><a href=x>{KANJI}</a>'
    )
    assert (
        markup_safety._doubtful_pieces_stay_inert(page * 900)
        == markup_safety.stays_inert(page.encode(), "ISO-2022-JP")
        is True
    )


def test_a_long_page_is_checked_to_its_end_but_one_huge_script_is_refused():
    start = f'<p class="a">{KANJI}<!-- {KANJI} -->' * 9000
    assert markup_safety.stays_inert(start.encode(), "ISO-2022-JP")
    assert not markup_safety.stays_inert(f"{start}<\x1b(Bb>".encode(), "ISO-2022-JP")
    assert not markup_safety.stays_inert(
        f"<p>{KANJI}<script>{'f();' * 200_000}</script>".encode(), "ISO-2022-JP"
    )
