"""Kinds of text to be read right: symbols in English, drawings, noise and national encodings."""

import random
from html.entities import codepoint2name

import pytest

import unbake
from unbake._encodings.decoders import decode_as
from unbake._methods.model import BIT, load_model
from unbake._methods.tuning import TUNING
from unbake._methods.word_costs import History, word_costs

PROSE = "We open at nine every morning, and the last orders are taken shortly before we close. "


def shown(body, **hints):
    return decode_as(body, unbake.detect(body, **hints).encoding)


@pytest.mark.parametrize(
    "symbols",
    [
        "Prints come in 4×6, 5×7 and 8×10.",
        "£3.50, £12.00, £140 and £7.25",
        "¥120 ¥480 ¥3600 ¥90",
        "€4.20, €19 or €250",
        "¾ pint, ½ lemon, 2¼ ounces",
        "at 37°C for 15µs",
        "400ºF (200ºC)",
        "a plot of 60m² and a tank of 2m³",
        "Rollo®, Brightway® and Tand®",
        "§4, §9, §17 and §23",
        "4.1±0.2, 7.7±0.3, 9.0±0.1",
        "Ø8, Ø10 and Ø25",
        "pages 4–9, 12–30 and 41–44",
        "3×&alpha;×n",
        *(mark * length for mark in "—¯§\xa0·»\xad" for length in (3, 4, 41)),
        "\xa0\xa0|\xa0\xa0",
        "S·U·M·M·E·R S·A·L·E",
    ],
)
def test_english_with_symbols(symbols):
    body = f"{PROSE}{symbols} {PROSE}".encode("cp1252")
    assert shown(body) == body.decode("cp1252")
    assert unbake.detect(body, content_type="text/html; charset=windows-1252").encoding == "windows-1252"


@pytest.mark.parametrize("form", ["£{}", "{}°", "{0}×{0}"])
def test_a_symbol_costs_less_once_it_has_been_paid_for(form):
    model = load_model()
    history = History()
    first, *later = (
        word_costs(model, TUNING, list(map(ord, form.format(digit))), [model.english], history)[0]
        for digit in range(10)
    )
    assert len(set(later)) == 1
    assert later[0] < first - 2 * BIT


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("спасибо", "cp1251"),
        ("спасибо", "koi8-r"),
        ("ευχαριστώ", "cp1253"),
        ("欢迎", "gbk"),
        ("Łódź", "cp1250"),
    ],
)
def test_one_foreign_word_outweighs_a_page_of_english(word, encoding):
    text = f"{PROSE * 3}The sign says {word} in large letters."
    assert shown(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "drawing",
    [
        "┌──────┐\r\n│ Menu │\r\n└──────┘",
        "╔═════╦════╗\r\n║ Name ║ Age ║\r\n╚═════╩════╝",
        "games\r\n├──chess\r\n│  └──saves\r\n└──cards",
        "Copying files ████████▓▒░░░░░ please wait",
    ],
)
def test_line_drawing(drawing):
    assert shown(drawing.encode("cp437")) == drawing


@pytest.mark.parametrize(
    "line", ["°º¤ø,¸¸,ø¤º°`°º¤ø,¸¸", "ÍÍÍÍÍÍÍÍ ÍÍÍÍ", "·" * 30, "±±±± ²²²² °°°°", "sÃƒÂ¶ka"]
)
def test_sound_utf8_that_repeats_a_few_symbols(line):
    found = unbake.detect(f"{line}\n{PROSE}\n{line}".encode())
    assert (found.encoding, found.confidence > 0.9) == ("UTF-8", True)


def test_a_capital_that_is_a_symbol_in_the_commoner_encoding():
    assert unbake.detect("И снова идёт дождь".encode("mac-cyrillic")).encoding == "x-mac-cyrillic"
    assert unbake.detect("И тогда он ушел домой.".encode("mac-cyrillic")).encoding == "x-mac-cyrillic"
    assert unbake.detect("Билет стоит 12 € на человека.".encode("cp1251")).encoding == "windows-1251"


@pytest.mark.parametrize("gap", ["", " "])
def test_a_list_of_latin_letters_is_not_surely_cyrillic(gap):
    letters = gap.join(map(chr, range(0xC0, 0x100)))
    body = f"<p>These letters can be typed with the compose key:</p><p>{letters}</p>".encode("latin-1")
    found = unbake.detect(body)
    assert found.encoding == "windows-1252" or found.confidence < 0.9
    assert unbake.detect(body, content_type="text/html; charset=iso-8859-1").encoding == "windows-1252"


def test_english_with_damaged_bytes_mostly_gets_the_commonest_encoding():
    """Now and then a stray byte does make a word or a dash in some other one."""
    generator = random.Random(0)
    answers = []
    for _ in range(100):
        body = bytearray(b"item,note\n" + f'chair,"{PROSE}"\n'.encode() * 4)
        for place in generator.sample(range(len(body)), 5):
            body[place] = generator.randrange(0xA0, 0x100)
        answers.append(unbake.detect(body).encoding)
    assert answers.count("windows-1252") >= 80
    assert not {"Johab", "EUC-JP", "EUC-TW"} & set(answers)


def test_no_encoding_is_chosen_that_leaves_the_only_byte_undefined():
    assert "Š" in shown("code,name\n7,UZRAŠAI\n".encode("cp1252"))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("TCVN3", "Hôm nay trời đẹp, chúng tôi đi chợ mua rau và cá."),
        ("VNI", "Hôm nay trời đẹp, chúng tôi đi chợ mua rau và cá."),
        ("ARMSCII-8", "Այսօր եղանակը լավ է, մենք գնում ենք շուկա"),
        ("Georgian-PS", "დღეს კარგი ამინდია და ჩვენ ბაზარში მივდივართ."),
        ("Georgian-Academy", "დღეს კარგი ამინდია და ჩვენ ბაზარში მივდივართ."),
        ("cp1251-mongolian", "Өнөөдөр цаг агаар сайхан байна, бид бүгд хөдөө явна."),
        ("cp1251-tatar", "Бүген көн матур, без әни белән шәһәргә барабыз."),
        ("Mazovia", "Dziś jest piękna pogoda, więc pójdę na łąkę z książką."),
        ("Kamenicky", "Dnes je krásné počasí, a tak půjdeme všichni k řece."),
        ("MIK", "Днес времето е хубаво и всички отиваме на пазара."),
        ("GBK", "wǒmen míngtiān qù xuéxiào"),
    ],
)
def test_national_encodings(encoding, text):
    assert shown(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp720", "ذهب الولد إلى المدرسة في الصباح الباكر مع أخيه الكبير"),
        ("cp858", "Die Gebühr für Schüler beträgt 12 € im Monat, für Gäste 20 €."),
        ("cp860", "A estação não tem informações sobre as ligações de amanhã."),
        ("cp861", "Það var mjög gaman að fara með þér í ferðina um síðustu helgi."),
        ("cp863", "À Québec, l'ÉTÉ est très court. Êtes-vous déjà allés à la FÊTE? À bientôt!"),
        ("cp1125", "Її родина живе в Києві, і вони щодня їздять на роботу трамваєм."),
        ("mac-iceland", "Það var mjög gaman að fara með þér í ferðina um síðustu helgi."),
        ("mac-romanian", "Mâine dimineață mergem la țară și rămânem acolo până marți."),
        ("mac-croatian", "Sutra ćemo otići u grad, gdje će nas čekati naš ŽUPAN i Đurđa iz Čakovca."),
        ("cp875", "Αύριο το πρωί θα πάμε στο χωριό για να δούμε τη γιαγιά."),
        ("cp1026", "Yarın sabah köye gideceğiz ve akşam şehre döneceğiz."),
        ("cp037", "Opening hours | Contact us\nWe are open every day, and you are welcome!\n"),
        ("cp500", "Opening hours | Contact us\nWe are open every day, and you are welcome!\n"),
        ("cp500", "Domani mattina andiamo tutti al mare [se non piove] con la nonna.\n"),
        ("cp500", "Quelle belle journée ! Nous allons tous à la mer avec les enfants.\n"),
        ("cp1252", "Warc'hoazh ez aimp da welet hor mignoned evit kanañ ha dañsal er parkoù."),
        ("iso8859-15", f"{PROSE}A season ticket is 240€ this year."),
        ("cp1252", f'{PROSE}Spanish questions start with "¿" and exclamations with "¡".'),
        ("cp1252", f"{PROSE}Ask for table Nº4 by the window."),
    ],
)
def test_code_pages_that_resemble_a_neighbour(codec, text):
    assert shown(text.encode(codec)) == text


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", "Lūdzu, izvēlieties nākošo lapu vai atgriezieties pie iepriekšējās, šeit ir dažas."),
        ("cp1252", "Příští týden půjdeme všichni společně na procházku."),
        ("cp1251", "Бүгін ауа райы өте жақсы, біз бәріміз саябаққа барамыз."),
        ("cp1252", "مرحبا بكم في موقعنا © جميع الحقوق محفوظة"),
    ],
)
def test_letters_that_the_encoding_lacks_are_read_from_their_references(codec, text):
    body = text.encode(codec, "xmlcharrefreplace")
    assert shown(body) == body.decode(codec)


def test_greek_in_named_references_with_raw_accents():
    text = "Αύριο το πρωί θα πάμε στο χωριό"
    named = "".join(f"&{codepoint2name[ord(c)]};" if ord(c) in codepoint2name else c for c in text)
    assert shown(named.encode("cp1253")) == named


def test_a_code_page_that_the_model_lacks_is_not_sure():
    text = "Nous étions déjà très fatigués après la journée, et le dîner était prêt à côté."
    assert unbake.detect(text.encode("hp-roman8")).confidence < 0.99


def test_words_that_their_language_cannot_have_lower_the_confidence():
    text = "Вчера вечером мы долго гуляли, потому что была хорошая ясная погода, и взяли себе яблоки."
    garbled = text.replace("л", "љ").replace("ш", "ћ")  # as a page would, that differs in these two letters
    sound, odd = unbake.detect(text.encode("cp1251")), unbake.detect(garbled.encode("cp1251"))
    assert sound.encoding == odd.encoding == "windows-1251"
    assert sound.confidence > 0.99 > odd.confidence


@pytest.mark.parametrize("odd", ["Þórður, Ødegård, Muñoz, João et Jyväskylä", "les CD´s", "ØØØØÞ ¶ØØ"])
def test_a_long_western_text_is_sure_despite_names_and_strays(odd):
    text = f"Nous étions déjà très fatigués après la journée, et le dîner était prêt à côté. Voici {odd}."
    found = unbake.detect(text.encode("cp1252"))
    assert found.encoding == "windows-1252" and found.confidence >= 0.99


@pytest.mark.parametrize("place", ["Άνδρο", "Άμφισσα", "Άλιμο"])
@pytest.mark.parametrize("label", ["windows-1253", "ISO-8859-7"])
@pytest.mark.parametrize("codec", ["cp1253", "iso8859-7"])
def test_a_siblings_label_does_not_beat_an_impossible_word(codec, label, place):
    text = f"Αύριο το πρωί θα πάμε για {place} με το λεωφορείο."
    assert unbake.decode(text.encode(codec), content_type=f"text/plain; charset={label}") == text


def test_a_true_label_keeps_a_greek_elision():
    text = "Πού ’ναι το πλοίο; Θα ’ρθει στις οκτώ."
    assert unbake.decode(text.encode("iso8859-7"), content_type="text/plain; charset=ISO-8859-7") == text
