"""`mend_page` changes what a reader sees and nothing else. A real parser is the judge."""

import html5lib
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from library.support import PAGES, sample
from unbake._encodings.decoders import decode_as
from unbake._mend import looks_garbled, mend_page
from unbake._mend.suspects import fits_its_language

TEXT = "Большое спасибо за схему"
GARBLED = TEXT.encode().decode("latin-1")
SOUND_RUSSIAN = "Наш клуб собирается по субботам, и мы всегда рады новым гостям."
# Their text is sent with a form, or run, or not shown.
UNTOUCHED = {"script", "style", "textarea", "xmp", "iframe", "noembed", "noframes", "noscript", "plaintext"}


def mended(page, encoding="UTF-8"):
    body = mend_page(page.encode(), encoding, is_markup=True)
    return body and body.decode()


@pytest.mark.parametrize(
    "markup",
    [
        '<a href="/{0}" title="a > {0}">link</a>',
        "<input value={0}>",
        "<!-- > {0} -->",
        "<script>var a = '<p>{0}'</script>",
        "<script><!-- <script></script> {0} --></script>",
        "<style>p::after {{ content: '{0}' }}</style>",
        "<TEXTAREA><b>{0}</b></TEXTAREA>",
        "<select><option>{0}<option title=value><b>{0}</b></select>",
        "<datalist><option>{0}</datalist>",
        "<template><template></template>{0}</template>",
        "<svg><![CDATA[{0}]]></svg>",
        "see http://example.org/Ð±Ð¾Ð»ÑŒÑˆÐ¾Ðµ",
    ],
)
def test_what_is_not_visible_text_stays(markup):
    other = markup.format(GARBLED)
    assert mended(f"<p>{GARBLED}</p>{other}<p>{GARBLED}") == f"<p>{TEXT}</p>{other}<p>{TEXT}"
    assert mended(other) is None


@pytest.mark.parametrize(
    "markup", ["<title>{}</title>", "<option value=1>{}", "<button>{}", "1 < 2 {}", "\ufeff{}"]
)
def test_visible_text_is_mended(markup):
    assert mended(markup.format(GARBLED)) == markup.format(TEXT)


def test_the_page_keeps_its_encoding_and_takes_references_for_the_rest():
    start = f"<p>{SOUND_RUSSIAN}<p>".encode("cp1251")
    body = start + TEXT.encode("koi8-r") + b"<p>" + "Привет из 東京".encode()
    expected = start + f"{TEXT}<p>Привет из &#26481;&#20140;".encode("cp1251")
    assert mend_page(body, "windows-1251", is_markup=True) == expected


def test_an_ascii_page_stays_ascii():
    body = b"Sch&#195;&#182;ne Gr&#195;&#188;&#195;&#376;e"
    assert mend_page(body, "US-ASCII", is_markup=True) == b"Sch&#246;ne Gr&#252;&#223;e"


def test_plain_text_has_no_references():
    lines = [SOUND_RUSSIAN.encode("cp1251"), TEXT.encode(), "Привет из 東京".encode(), b"&#208;&#177;"]
    body = b"\r\n".join(lines)
    expected = body.replace(TEXT.encode(), TEXT.encode("cp1251"))
    assert mend_page(body, "windows-1251", is_markup=False) == expected


def test_a_feeds_text_is_mended_and_its_addresses_are_not():
    feed = (
        '<?xml version="1.0"?><rss><title>{0}</title><link/><guid>{1}</guid>'
        '<description><![CDATA[<a href="{1}">{0}</a>]]></description><author>{0}</author></rss>'
    )
    assert mended(feed.format(GARBLED, GARBLED)) == feed.format(TEXT, GARBLED)


def test_a_wide_page_keeps_its_encoding_and_its_bom():
    body = f"\ufeff<p>{GARBLED}".encode("utf-16-le")
    assert mend_page(body, "UTF-16LE", is_markup=True) == f"\ufeff<p>{TEXT}".encode("utf-16-le")


def test_sound_pages_are_cleared():
    for page in PAGES:
        for call in (mend_page, looks_garbled):
            assert not call(sample(page["file"]), page["encoding"], is_markup=True), page["file"]


def test_only_a_fault_that_a_reader_sees_raises_the_flag():
    assert looks_garbled(f"<p>{GARBLED}".encode(), "UTF-8", is_markup=True)
    assert not looks_garbled(f"<p title='{GARBLED}'>{TEXT}".encode(), "UTF-8", is_markup=True)
    guest_book = f"<p>{SOUND_RUSSIAN}<p>".encode("cp1251") + TEXT.encode("koi8-r")
    assert looks_garbled(guest_book, "windows-1251", is_markup=True)


def skeleton(body, encoding):
    """All of a page's tree but its visible text."""

    def of(element, is_fixed):
        name = element.tag.rpartition("}")[2] if isinstance(element.tag, str) else "comment"
        is_html = "{" not in str(element.tag)
        is_bare_option = (
            name == "option" and is_html and "value" not in element.attrib and is_fixed == "select"
        )
        if name in ("comment", "script", "style") or (is_html and name in UNTOUCHED) or is_bare_option:
            is_fixed = True
        elif name == "select" and is_html:
            is_fixed = is_fixed or "select"
        children = [(of(child, is_fixed), is_fixed is True and child.tail) for child in element]
        return name, element.attrib, is_fixed is True and element.text, children

    return of(html5lib.parse(decode_as(body, encoding), namespaceHTMLElements=False, scripting=True), False)


NAMES = "p b a script style textarea title select option svg math table xmp noscript iframe foreignObject"
SYNTAX = ["<", ">", "</", "/", "&", "&#", "&#6", "&lt", "=", '"', "'", " ", "\n", "<!--", "-->", "<?", "\\"]
SYNTAX += ["<![CDATA[", "]]>", "<a href=", "<option value=x>", "<style/>", "<plaintext>", "b", ";", "\0"]
TAGS = [tag.format(name) for name in NAMES.split() for tag in ("<{}>", "</{}>")]
FAULTS = [
    TEXT.encode(),
    TEXT.encode("koi8-r"),
    GARBLED.encode(),
    "表示できません。ソフトを能力で".encode("cp932"),
    "¥100 ＜b＞ café".encode(),
    b"&#208;&#177;&#208;&#190;&#208;&#187;",
    b"\xc0\xbcb\xc0\xbe",  # `<b>` in overlong UTF-8
    b"\xed\xa0\xbd\xed\xb8\x8e",
    "ESPAÃ'A".encode(),
    "â€".encode(),
    b"\x83",
    b"\xe3\x81",
]
PIECES = st.sampled_from([each.encode() for each in SYNTAX + TAGS]) | st.sampled_from(FAULTS)


@given(st.lists(PIECES, max_size=24), st.sampled_from(["UTF-8", "windows-1252", "Shift_JIS", "GBK"]))
@example([b"<svg><style/></svg><a href='</style>", GARBLED.encode(), b"'>"], "UTF-8")
@example([b"<svg><title><a href='", GARBLED.encode(), b"'></title>"], "UTF-8")
def test_mending_changes_no_markup_and_nothing_that_a_form_sends(pieces, encoding):
    body = b"<p>" + GARBLED.encode() + b"</p>" + b"".join(pieces)
    result = mend_page(body, encoding, is_markup=True)
    assert result is not None or encoding in ("Shift_JIS", "GBK")
    assert skeleton(result or body, encoding) == skeleton(body, encoding)


def test_the_search_starts_only_where_a_word_does_not_fit_the_language():
    assert fits_its_language(SOUND_RUSSIAN, "ru")
    for odd in (
        GARBLED,
        TEXT.encode("koi8-r").decode("cp1251"),
        "сх\ufffdму",
        "caf&Atilde;&copy; cr&Atilde;&uml;me",
    ):
        assert not fits_its_language(f"{SOUND_RUSSIAN} {odd}", "ru"), odd
