"""An old site, with each way in which one goes wrong beyond the text of a page. `make demo` serves it."""

import html
import io
import json
import wave
from typing import NamedTuple
from urllib.parse import unquote_to_bytes


class Reply(NamedTuple):
    body: bytes
    content_type: str = "text/html"
    file_name: bytes | None = None


class Exhibit(NamedTuple):
    name: str
    title: str
    note: str
    mode: str = "repair"  # the default, unless it takes more to put it right


EXHIBITS = {
    "router": Exhibit(
        "script and style",
        "A router's page, whose words are in a script and a style sheet",
        "The page is ASCII. Its lang.js and its style sheet are GBK, and do not say so.",
    ),
    "club": Exhibit(
        "guest book",
        "A guest book that expects Shift_JIS",
        "On each side, follow the link and press Sign. The form's page is ASCII, so it gives no clue.",
    ),
    "feed": Exhibit(
        "feed",
        "A feed that says truly that it is KOI8-R",
        "Chromium ignores the XML declaration of application/rss+xml. Firefox saves feeds as files.",
    ),
    "odd": Exhibit("odd type", "A UTF-8 page that is sent as unknown/unknown", "Browsers take it for HTML."),
    "downloads": Exhibit(
        "file name",
        "A download whose name is in Shift_JIS",
        "Follow the link on each side, and compare the names of the two files.",
    ),
    "film": Exhibit(
        "subtitles", "Subtitles in windows-1251", "A browser reads every track as UTF-8, whatever its label."
    ),
    "weather": Exhibit(
        "JSON", "A script that fetches JSON in EUC-KR", "fetch() ignores even a true label.", "mend"
    ),
    "visitors": Exhibit(
        "mixed page",
        "A guest book in four encodings",
        "Each entry was stored as its visitor's browser sent it. No label suits them all.",
        "mend",
    ),
    "archive": Exhibit(
        "garbled page",
        "Text that was garbled before it was saved",
        "The page is sound UTF-8, and says so. The field stays as it is, since a form would send it.",
        "mend",
    ),
}

_STYLE = """<style>
body { margin: 24px; background: #ffffe8; font: 20px/1.5 serif } h1 { color: #800; font-size: 26px }
table { border-collapse: collapse } td { padding: 4px 12px; border: 1px solid #bba; vertical-align: top }
pre { margin: 0; line-height: 1.15 } input, button { font: inherit } small { color: #665 }
</style>"""


def _page(content: str, codec: str = "ascii") -> bytes:
    return f"<!doctype html><html><head>{_STYLE}</head><body>{content}</body></html>".encode(codec)


def _misread(text: str, written_in: str, read_as: str = "cp1252") -> str:
    return text.encode(written_in).decode(read_as)


def _silence() -> bytes:
    """Ten seconds of something to hang subtitles on."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 80_000)
    return file.getvalue()


def _visitors() -> bytes:
    entries = {
        "cp1251": "Здравствуйте! Наш клуб собирается по субботам в старой библиотеке.",
        "koi8-r": "Большое спасибо за схему, приёмник заработал с первого раза.",
        "cp866": "Подскажите, пожалуйста, где сейчас можно купить такие лампы?",
        "utf-8": "Нашёл ваш сайт через двадцать лет. Как хорошо, что он ещё работает!",
    }
    rows = (f"<tr><td><small>{codec}</small><td>{text}".encode(codec) for codec, text in entries.items())
    return _page("<h1>Гостевая книга</h1><table>%b</table>", "cp1251") % b"".join(rows)


def _archive() -> bytes:
    greek = "Το μουσείο είναι ανοιχτό κάθε πρωί.".encode("cp1253")
    rows = {
        "UTF-8 as Latin-1": _misread("Le musée est fermé tout l’été.", "utf-8"),
        "UTF-8 as GBK": _misread("Für Gäste öffnen wir früher.", "utf-8", "gbk"),
        "Turkish as Latin-1": _misread("Yarın sabah yağmur yağacakmış, dışarı çıkmayın.", "cp1254"),
        "Bytes as references": "".join(f"&#{byte};" if byte > 127 else chr(byte) for byte in greek),
        "DOS as Latin-1": "<pre>" + _misread("╔═════════╗\n║ SETUP 2 ║\n╚═════════╝", "cp437") + "</pre>",
        "A form's field": f'<input value="{_misread("musée", "utf-8")}">',
    }
    table = "".join(f"<tr><td><small>{fault}</small><td>{text}" for fault, text in rows.items())
    return _page(f"<h1>From the old database</h1><table>{table}</table>", "utf-8")


_ROUTER = """<link rel=stylesheet href=router.css><script src=lang.js></script>
<h1></h1><table></table><p class=notice></p>
<script>
document.querySelector("h1").textContent = lang.title;
for (const row of lang.rows) document.querySelector("table").insertRow().insertCell().textContent = row;
</script>"""
_ROUTER_WORDS = 'var lang = {title: "无线路由器设置", rows: ["运行状态", "修改登录密码", "恢复出厂设置"]};'
# The guest book opens in a tab: in a frame it could inherit its parent's encoding, so it gets no label.
_CLUB = """<h1>鉄道写真の会</h1><p>ようこそ。毎月第一日曜日に、駅前の公民館で集まっています。</p>
<p><a href=guestbook target=_blank>掲示板に書き込む (guest book)</a></p>"""
_GUEST_BOOK = """<h1>Guest book</h1>
<form method=post action=sign>
Your town: <input name=town value="&#26481;&#20140;"> <button>Sign</button></form>"""
_FEED = """<?xml version="1.0" encoding="KOI8-R"?>
<rss version="2.0"><channel>
  <title>Новости радиоклуба</title>
  <item><title>В субботу собираем детекторный приёмник</title></item>
  <item><title>Библиотека закрыта до понедельника</title></item>
</channel></rss>
"""
_FILM = """<video src=film.wav width=480 height=200 controls style="background: #000">
<track src=film.vtt default></video><ol></ol>
<script>
const track = document.querySelector("track");
track.onload = () => {
  for (const cue of track.track.cues)
    document.querySelector("ol").appendChild(document.createElement("li")).textContent = cue.text;
};
</script>"""
_CUES = """WEBVTT

00:00.000 --> 00:05.000
Поезд уже ушёл, а следующий будет только утром.

00:05.000 --> 00:10.000
Тогда пойдём пешком, здесь недалеко.
"""
_WEATHER = """<h1>Weather</h1><p></p>
<script>
fetch("weather.json").then(reply => reply.json())
  .then(data => document.querySelector("p").textContent = data.today);
</script>"""
_FORECAST = {"today": "오늘 서울은 맑겠고, 저녁부터 바람이 강하게 불겠습니다."}

FILES = {
    "router": Reply(_page(_ROUTER)),
    "lang.js": Reply(_ROUTER_WORDS.encode("gbk"), "application/javascript"),
    "router.css": Reply(
        '.notice::before { content: "保存以后，请重新启动设备。" }'.encode("gbk"), "text/css"
    ),
    "club": Reply(_page(_CLUB, "cp932")),
    "guestbook": Reply(_page(_GUEST_BOOK)),
    "feed": Reply(_FEED.encode("koi8-r"), "application/rss+xml"),
    "odd": Reply(
        _page("<h1>Öffnungszeiten</h1><p>Die Bücherei schließt um fünf.</p>", "utf-8"), "unknown/unknown"
    ),
    "downloads": Reply(_page("<h1>Downloads</h1><p><a href=manual>The manual</a></p>")),
    "manual": Reply(
        b"Switch it off and on again.\n", "application/octet-stream", "取扱説明書.txt".encode("cp932")
    ),
    "film": Reply(_page(_FILM)),
    "film.wav": Reply(_silence(), "audio/wav"),
    "film.vtt": Reply(_CUES.encode("cp1251"), "text/vtt"),
    "weather": Reply(_page(_WEATHER)),
    "weather.json": Reply(
        json.dumps(_FORECAST, ensure_ascii=False).encode("euc-kr"), "application/json; charset=EUC-KR"
    ),
    "visitors": Reply(_visitors(), "text/html; charset=windows-1251"),
    "archive": Reply(_archive(), "text/html; charset=utf-8"),
}


def signed(form: bytes) -> Reply:
    """What the guest book's program makes of a form, which it takes to be Shift_JIS."""
    sent = form.partition(b"=")[2]
    stored = unquote_to_bytes(sent.replace(b"+", b" ")).decode("cp932", "replace")
    rows = {"Your browser sent": sent.decode("ascii", "replace"), "The book now says": stored}
    table = "".join(f"<tr><td>{name}<td>{html.escape(value)}" for name, value in rows.items())
    return Reply(_page(f"<h1>Thank you</h1><table>{table}</table>", "utf-8"), "text/html; charset=utf-8")
