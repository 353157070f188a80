import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import unbake
from library.bodies import bodies
from library.texts import LEGACY, SENTENCES
from unbake._detection.language import _engine_hints
from unbake._detection.priors import NOTHING_KNOWN
from unbake._methods.engine import kernel_engine
from unbake._methods.model import load_model
from unbake._methods.python_engine import ReferenceEngine
from unbake._methods.tuning import TUNING


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("language", SENTENCES)
def test_unicode_text(language, encoding):
    assert unbake.detect(SENTENCES[language].encode(encoding)).language == language


@pytest.mark.parametrize(("language", "encoding"), LEGACY)
def test_legacy_text(language, encoding):
    assert unbake.detect(SENTENCES[language].encode(encoding)).language == language


@pytest.mark.parametrize(
    ("body", "language"),
    [
        (b"Tomorrow morning we will drive out to help with the apples.", "en"),
        (b"Morgenochtend rijden we naar het dorp om oma te helpen.", "nl"),
        (b"Besok pagi kami akan pergi ke desa karena nenek butuh bantuan.", "id"),
        (SENTENCES["ru"].encode("ascii", "xmlcharrefreplace"), "ru"),
        (unicodedata.normalize("NFD", SENTENCES["pl"]).encode(), "pl"),
        (b"<script>// this is not what the reader will see</script>" * 9 + SENTENCES["it"].encode(), "it"),
        ("".join(f"<tr><td>獅子奮迅{rank}<td>攻撃力が上がる" for rank in range(99)).encode(), "ja"),
        (b'<title>App</title><meta property=og:description content="%b">' % SENTENCES["el"].encode(), "el"),
        (b"See https://example.org/the/quick/brown/fox/jumps/over/there: " + SENTENCES["fi"].encode(), "fi"),
        ("".join(f"<li>疾風迅雷{rank} しっぷうじんらい" for rank in "壹貳參肆伍陸柒捌玖").encode(), "ja"),
        ("会社概要".encode("cp932"), "ja"),
        ("הַיֶּלֶד הָלַךְ אֶל הַבַּיִת הַגָּדוֹל וְאָכַל לֶחֶם עִם אָבִיו".encode(), "he"),
        (b"<a>Home</a> <a>News</a> <a>About us</a> <p>" + SENTENCES["ko"].encode(), "ko"),
    ],
)
def test_the_visible_text_decides(body, language):
    assert unbake.detect(body).language == language


@pytest.mark.parametrize(
    "text",
    [
        "",
        "12 + 30 = 42",
        "<html><body></body></html>",
        "Ertaga ertalab buvimga yordam berish uchun qishloqqa boramiz va kechqurun qaytamiz.",  # Uzbek
        "రేపు ఉదయం మేము మా ఊరికి వెళ్తున్నాము.",  # Telugu
    ],
)
def test_what_we_do_not_model_is_none(text):
    assert unbake.detect(text.encode()).language is None


@given(
    st.lists(bodies, max_size=4).map(b" ".join), st.sampled_from(["UTF-8", "UTF-8", "windows-1251", "GBK"])
)
def test_the_kernel_gives_the_language_of_the_reference(text, encoding):
    pytest.importorskip("unbake._kernel", reason="the C kernel was not built")
    model = load_model()
    arguments = text, _engine_hints(encoding, NOTHING_KNOWN), model.encoding_numbers[encoding]
    assert kernel_engine(model).language(*arguments) == ReferenceEngine(model, TUNING).language(*arguments)


def test_there_are_over_fifty():
    assert len(set(load_model().languages)) > 50
