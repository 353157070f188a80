"""`decode(mend=True)`: every kind of fault, on sentences written for these tests."""

import json
from base64 import b64decode
from html.entities import codepoint2name

import pytest

import unbake
from library.support import CHINESE, FRENCH, KOREAN, RUSSIAN, html
from unbake._mend import looks_garbled, mend_page, mend_text

TURKISH = "Çocuklar bahçede oynarken yağmur başladı, biz de çamaşırları içeri taşıdık."
POLISH = "Pociąg spóźnił się godzinę, więc poszliśmy coś zjeść w pobliżu dworca."
CZECH = "Příští týden přijede babička a přiveze nám čerstvé koláče."
LITHUANIAN = "Rytoj važiuosime prie ežero, nes vaikų atostogos jau prasidėjo."
HUNGARIAN = "Az első előadás hétfőn lesz.\nA következő műsor később kezdődik.\nKöszönjük a lehetőséget."
GERMAN = "Für die Rückfahrt müssen wir früher aufstehen, sonst wäre der Zug schon weg."
GREEK = "Το πλοίο φεύγει από το λιμάνι κάθε πρωί στις οκτώ."
HEBREW = "הרכבת יוצאת מהתחנה בכל בוקר בשעה שמונה."
JAPANESE = "明日の朝は駅の前で待っていますので、遅れないでください。"
TRADITIONAL = "這個網站的資料很有用，我已經介紹給朋友了。"
REPLY = "Большое спасибо за схему, приёмник заработал с первого раза."
FRAME = "┌──────┬──────┐\n│ Disk │ Free │\n├──────┼──────┤\n│ C:   │ 12 M │\n└──────┴──────┘\n"
TREE = "GAMES\n├───chess\n│   └───saves\n└───cards\n"


def misread(data, codec):
    """Windows passes on the bytes that a code page lacks."""
    if codec in ("gbk", "cp932"):
        return data.decode(codec)
    return "".join(bytes([byte]).decode(codec, "ignore") or chr(byte) for byte in data)


def mended(body, **hints):
    return unbake.decode(body if isinstance(body, bytes) else body.encode(), mend=True, **hints)


def short(value):
    return ascii(value[:8]) if isinstance(value, str) else None


@pytest.mark.parametrize(
    ("text", "written", "read_as"),
    [
        *((FRENCH, "utf-8", each) for each in ("cp1252", "cp1250", "cp437", "mac-roman")),
        *((RUSSIAN, "utf-8", each) for each in ("latin-1", "cp1251", "koi8-r", "cp866")),
        (GERMAN, "utf-8", "gbk"),
        (GERMAN, "utf-8", "cp932"),
        (JAPANESE, "utf-8", "cp1252"),
        *((RUSSIAN, each, "cp1252") for each in ("cp1251", "koi8-r", "cp866")),
        (RUSSIAN, "koi8-r", "cp1251"),
        (RUSSIAN, "cp866", "cp1251"),
        (RUSSIAN, "cp1251", "cp866"),
        (GREEK, "cp1253", "cp1251"),
        (HEBREW, "cp1255", "cp1252"),
        (CHINESE, "gbk", "latin-1"),
        (KOREAN, "cp949", "latin-1"),
        (JAPANESE, "cp932", "cp850"),
        (JAPANESE, "cp932", "gbk"),
        (TURKISH, "cp1254", "cp1252"),
        (POLISH, "cp1250", "cp1252"),
        (POLISH, "iso8859-2", "latin-1"),
        (CZECH, "cp1250", "cp1252"),
        (LITHUANIAN, "cp1257", "cp1252"),
        (HUNGARIAN, "iso8859-2", "cp1252"),
        (GERMAN, "cp850", "cp1252"),
        (GERMAN, "mac-roman", "cp1252"),
        (FRAME, "cp437", "cp1252"),
        (TREE, "cp437", "latin-1"),
        (FRAME, "cp866", "cp1251"),
    ],
    ids=short,
)
def test_a_misreading_is_undone_only_when_asked(text, written, read_as):
    garbled = misread(text.encode(written), read_as)
    assert unbake.decode(garbled.encode(), content_type="text/plain; charset=utf-8") == garbled
    assert mended(garbled) == text


@pytest.mark.parametrize("written", ["utf-8", "cp1251", "koi8-r"])
def test_sound_text_beside_a_fault_stays(written):
    garbled = misread(RUSSIAN.encode(written), "cp1252")
    assert mended(html(garbled + "<i>Café Zürich</i>")) == html(RUSSIAN + "<i>Café Zürich</i>")
    assert mended(f"{REPLY} {garbled}") == f"{REPLY} {RUSSIAN}"


@pytest.mark.parametrize("layers", [("utf-8", "utf-8"), ("utf-8", "utf-8", "utf-8"), ("cp1251", "utf-8")])
def test_one_misreading_upon_another(layers):
    garbled = RUSSIAN
    for written in layers:
        garbled = misread(garbled.encode(written), "cp1252")
    assert mended(garbled) == RUSSIAN


@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ("cafÃ©", "café"),
        ("Only Â£5", "Only £5"),
        ("Itâ€™s ðŸ˜Š", "It’s 😊"),
        ("l’Ã©tÃ© dernier", "l’été dernier"),
        ("Ã la carte du cafÃ©", "à la carte du café"),
        ("He said â€œyesâ€? and left.", "He said “yes” and left."),
        ("Vamos Ã s compras amanhÃ£", "Vamos às compras amanhã"),
        ("Å koda, Å¾e prÅ¡Ã\xad", "Škoda, že prší"),
        ("Р РµРєР° С€РёСЂРѕРєР°СЏ", "Река широкая"),
        ("Ð¼Ð°Ñ\ufffdÑ\ufffdÐ¸Ð² Ð´Ð°Ð½Ð½Ñ‹Ñ…", "массив данных"),
        ("鎴戜滑鏄庡ぉ瑙?", "我们明天\ufffd"),
        ("The owner\x92s \x93best\x94 room \x96 80 \x80", "The owner’s “best” room – 80 €"),
        ("I can¹t find the ³blue² folder", "I can’t find the “blue” folder"),
        ("Ð¿Ð°Ñ\ufffdÑ\ufffdÐ°Ð¶Ð¸Ñ€Ñ‹", "пассажиры"),
        ("Çèìà", "Зима"),
        ("ðŸŽ‰ Release notes âœ¨", "🎉 Release notes ✨"),
        ("build ΓåÆ test ΓåÆ ship Γ£ö", "build → test → ship ✔"),
        (
            "<title>Ã–ppettider</title><p>Vi har öppet på lördag",
            "<title>Öppettider</title><p>Vi har öppet på lördag",
        ),
        ("Το αρχ\ufffd\ufffdίο είναι έτοιμο", "Το αρχ\ufffd\ufffdίο είναι έτοιμο"),
        ("ÍõÐ¡»ª", "王小华"),
        (
            r'{"city": "K\u00c3\u00b6ln", "sound": "\u00e9t\u00e9"}',
            r'{"city": "Köln", "sound": "\u00e9t\u00e9"}',
        ),
        ("name,mail\nTea +ACY- Co,tea+AEA-example.org\n", "name,mail\nTea & Co,tea@example.org\n"),
        ("caf&Atilde;&copy; cr&Atilde;&uml;me", "café crème"),
    ],
)
def test_short_faults_and_lost_bytes(garbled, text):
    assert mended(garbled) == text


@pytest.mark.parametrize(
    "parts",
    [
        [(FRENCH, "utf-8"), ("Dernière mise à jour en février", "cp1252")],
        [(FRENCH, "cp1252"), ("Déjà vu", "utf-8"), (FRENCH, "cp1252")],
        [(RUSSIAN, "cp1251"), ("Читать дальше", "utf-8")],
        [(RUSSIAN, "utf-8"), ("Все права защищены", "koi8-r")],
        [(CHINESE, "gbk"), ("最新评论", "utf-8"), (CHINESE, "gbk")],
        [(KOREAN, "utf-8"), (KOREAN, "cp949")],
        [(RUSSIAN, "cp1251"), (REPLY, "koi8-r")],
        [(RUSSIAN, "koi8-r"), (REPLY, "cp866"), (RUSSIAN, "cp1251"), (REPLY, "utf-8")],
        [(CHINESE, "gbk"), (TRADITIONAL, "cp950")],
        [(JAPANESE, "cp932"), (JAPANESE, "euc_jp")],
        [(FRENCH, "cp1252"), (REPLY, "cp1251")],
    ],
    ids=lambda parts: "+".join(codec for _, codec in parts),
)
def test_each_part_of_a_mixed_page_is_read_in_its_own_encoding(parts):
    body = b"".join(f"<p>{text}</p>".encode(codec) for text, codec in parts)
    assert mended(body) == "".join(f"<p>{text}</p>" for text, _ in parts)


def test_one_entry_deep_in_a_long_guest_book():
    entries = [(f"{RUSSIAN} {number}", "cp1251") for number in range(1500)]
    entries[1100] = (REPLY, "koi8-r")
    body = b"".join(f"<li>{text}\n".encode(codec) for text, codec in entries)
    assert mended(body) == "".join(f"<li>{text}\n" for text, _ in entries)


@pytest.mark.parametrize("names", [{}, codepoint2name], ids=["numbers", "names"])
@pytest.mark.parametrize(
    ("text", "written"),
    [(RUSSIAN, "cp1251"), (RUSSIAN, "cp866"), (GREEK, "cp1253"), (CHINESE, "gbk")],
    ids=short,
)
def test_references_that_are_bytes(text, written, names):
    references = (chr(b) if b < 0x80 else f"&{names.get(b, f'#{b}')};" for b in text.encode(written))
    assert mended(html("".join(references) + " &amp; co")) == html(text + " &amp; co")


def test_a_pages_own_references_stay_as_they_are_written():
    garbled = misread(REPLY.encode("cp1251"), "cp1252")
    assert mended(f"&laquo;{garbled}&raquo;&nbsp;&lt;b&gt;") == f"&laquo;{REPLY}&raquo;&nbsp;&lt;b&gt;"


@pytest.mark.parametrize("start", ["", "Well done ", GERMAN, RUSSIAN], ids=short)
def test_emoji_written_as_surrogates(start):
    assert mended(start.encode() + b"\xed\xa0\xbd\xed\xb8\x8e") == start + "😎"


@pytest.mark.parametrize(("text", "written"), [(RUSSIAN, "cp1251"), (JAPANESE, "cp932")], ids=short)
def test_a_false_bom(text, written):
    assert mended(b"\xef\xbb\xbf" + text.encode(written)) == text


@pytest.mark.parametrize(
    ("head", "tail"),
    [("build/\n", f"{RUSSIAN}\r\n早上好\r\n"), ("build/", "secrets.txt\r\n"), (f"{GERMAN}\r\n", "Übrig\r\n")],
    ids=short,
)
def test_utf16_lines_appended_to_a_file(head, tail):
    body = head.encode() + tail.encode("utf-16-le")
    assert mended(body) == head + tail
    assert mend_text(body + b"last\n", "UTF-8", for_browser=False) == head + tail + "last\n"


def test_utf7_is_never_decoded_for_a_browser():
    body = b"Tea +ACY- Co +ADw-b+AD4-"
    assert mended(body) == "Tea & Co <b>"
    assert mend_text(body, "US-ASCII") == body.decode()
    assert not mend_page(body, "US-ASCII", is_markup=False)
    assert not looks_garbled(body, "US-ASCII", is_markup=False)


def test_utf16_is_mended_too():
    assert mended(misread(GERMAN.encode(), "cp1252").encode("utf-16")) == GERMAN


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        (f"{CHINESE}<a>学习</a> <a>小学</a> <a>路</a>{CHINESE}", "gbk"),
        (f"{RUSSIAN} Он так сам сказал, там рано. Вот список сайтов.", "cp866"),
        (f"{RUSSIAN} Код ТН ВЭД указан в ТЗ.", "iso8859-5"),
        ("Ми довго чекали на кінець тієї зими, бо хотіли поїхати до моря.", "cp1251"),
        ("Чи поїде він сьогодні до міста? Ні, він залишиться вдома з дітьми.", "cp1251"),
        ("Lower case: àáâãäåæçèéêëìíîïðñòóôõö<br>Upper case: ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏ", "utf-8"),
        ("<td>À<td>Á<td>Â<td>Ã<td>Ä<td>Å<td>Æ &Agrave; &Aacute; &Acirc; &Atilde; and so on", "utf-8"),
        ("Það þýðir ekkert að ræða þetta, sagði hún. Hääyöaie. ÃO, AÇÃO, “NÃO”…", "utf-8"),
        ("Føroyar eru átjan oyggjar í Norðuratlantshavi, og høvuðsstaðurin er Tórshavn.", "utf-8"),
        ("A IRMÃ DE JOÃO disse: «CAFÉ», „Spaß“ und „Gruß“…", "utf-8"),
        ("&lt;b&gt; ﬁne “quotes” ＡＢＣ\r\ne\u0301 \x1b[0m ½¼¾ ±°§¶ «»¿¡ 4°C/6°C ¥300", "utf-8"),
        ("°º¤ø,¸¸,ø¤º°`°º¤ø ØØØØØØ ¯\\_(ツ)_/¯ ¯¯¯¯¯¯ ÷÷÷÷ ××××", "utf-8"),
        ("ㅋㅋㅋ ㅎㅎ ㅠㅠ ㅇ ㅏ ㅁ ㅏ " + KOREAN * 2 + " 오늘도 좋은 하루 보내세요. 감사합니다.", "cp949"),
        ("ðə kwɪk braʊn fɒks; ∀ε>0 ∃δ; Ἐν ἀρχῇ ἦν ὁ λόγος; Сәлеметсіз бе", "utf-8"),
        ("Press “×” or “Ø” to leave", "utf-8"),
        ("Ôôô", "utf-8"),
        ("s.replace(/[éèêë]/g, 'e').replace(/[óòôõöøº]/g, 'o'); keep = 'àâçéèêëîïôûùüÿ'", "utf-8"),
        ("A board of 2×½ inches", "utf-8"),
        ("FIRST RECORD\x85SECOND RECORD\x85", "utf-8"),
        ("Āø", "utf-8"),
        ("A room of 20 m², as the survey¹ says, and ³He", "utf-8"),
        (r"/[\u0080-\u009f\u00c0-\u00d6]/ '\u00e9\u00e8\u00ea\u00eb\u00e7'", "utf-8"),
        ("Call +120-555-0100 about a+b and x+foo-bar", "utf-8"),
        ("<p>+ADw-script+AD4-alert(1)+ADw-/script+AD4-", "utf-8"),
        (FRAME + TREE, "utf-8"),
        ("  JØØF ØØØØØØ 7ØØWØØ\n ÆØØØØÞ ØØØØØ_ dØØØØØ¸\n ØØ ØØØØ ¶ØØØ# ØØØØØØØØØØ", "cp1252"),
    ],
    ids=lambda value: ascii(value[-8:]),
)
def test_sound_text_is_never_altered(text, codec):
    label = {"iso8859-5": "ISO-8859-5", "cp949": "EUC-KR"}.get(codec, codec)
    assert mended(text.encode(codec), content_type=f"text/html; charset={label}") == text


def test_a_cut_character_is_not_taken_for_another_encoding():
    assert mended(RUSSIAN.encode()[:-2]) == RUSSIAN[:-2] + "\ufffd"
    teaser = FRENCH.encode() + b" Un d\xc3... <a>Suite</a>"
    assert mended(teaser) == f"{FRENCH} Un d\ufffd... <a>Suite</a>"
    line = "Příliš žluťoučký kůň úpěl.\n"
    body = line.encode() + b"P\xc5...\n"
    assert unbake.decode(body, content_type="text/plain; charset=utf-8", mend=True) == f"{line}P\ufffd...\n"


def test_every_reported_fault(shared):
    lines = (shared / "corpus/reports-2.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["level"] == "mend"]
    assert cases
    for case in cases:
        assert mended(b64decode(case["body_b64"]), content_type=case["content_type"]) == case["text"]


def test_utf16_that_was_saved_again_as_utf8_is_mended_although_it_seems_binary():
    text = "id;name\r\n1;Müller\r\n2;Zoë\r\n"
    assert unbake.decode(text.encode("utf-16-le").decode("latin-1").encode(), mend=True) == text
