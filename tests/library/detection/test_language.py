import unicodedata

import pytest

import unbake
from library.texts import LEGACY, SENTENCES
from unbake._methods.model import load_model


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


def test_there_are_over_fifty():
    assert len(set(load_model().languages)) > 50
