"""Scenes that must come out wholly right through the proxy, whatever they do direct."""

import json
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from tests.harness.differential import pages
from tests.harness.differential.named_sites import SITE_WRITERS
from tests.harness.differential.pages import LANGUAGES, Aside, Page, encode, tidy
from tests.harness.differential.scene import Response, Scene, Setup, Step

_RUSSIAN, _JAPANESE = LANGUAGES["russian"], LANGUAGES["japanese"]
_CHINESE, _GERMAN = LANGUAGES["simplified-chinese"], LANGUAGES["german"]
_IN_BROWSERS = (("chromium", "http"), ("chromium", "h2"), ("firefox", "http"))
_IN_CURL = (("curl", "http"), ("curl", "https"))


def _show(scene: Scene, page: Page, pause_after: str = "", seconds: float = 0) -> None:
    response = page.add_to(scene, "/")
    if seconds:
        offset = response.body.index(mark := encode(pause_after, page.encoding)) + len(mark)
        scene.files["/"] = replace(response, pauses={offset: seconds}, framing="chunked")
    scene.steps += [Step("open", "/"), Step("look")]


def _add_script(scene: Scene, text: str, encoding: str, *, holder: str = "/") -> bytes:
    scene.files["/lang.js"] = Response(
        encode(pages.script_saying(text), encoding), "application/x-javascript"
    )
    scene.truth[f"script {holder}"] = text
    return scene.files["/lang.js"].body


def _save(scene: Scene, path: str, response: Response, attribute: str = "") -> None:
    scene.files[path] = response
    scene.truth[f"saved {path}"] = response.body
    _show(scene, Page("UTF-8", ["Files"], body=f'<a href="{path}" {attribute}></a>'))
    scene.steps.append(Step("follow", path))


def _late_meta(encoding: str, scene: Scene) -> None:
    scene.typed = "東京"
    _add_script(scene, _JAPANESE.sentences[2], encoding)
    script = '<script src="/lang.js"></script>'
    page = Page(encoding, _JAPANESE.sentences, _JAPANESE.title, meta=encoding, head=script, form="post")
    _show(scene, page, "<html><head>", 2)


def _late_utf8_on_a_known_site(scene: Scene) -> None:
    pages.add_earlier_pages(scene, _RUSSIAN, "windows-1251", "open", label=False)
    _show(scene, Page("UTF-8", _RUSSIAN.sentences, meta="UTF-8", said="Итого: 90 ₽"), "<html><head>", 2)


def _slow_json_on_a_known_site(scene: Scene) -> None:
    pages.add_earlier_pages(scene, _RUSSIAN, "windows-1251", "open", label=False)
    body = json.dumps({"id": 1, "text": "Итого: 90 ₽"}, ensure_ascii=False)
    scene.files["/price"] = Response(body.encode(), pauses={9: 2}, framing="chunked")
    scene.steps += [Step("ask", "/price", "fetch json"), Step("ask", "/price", "xhr")]
    scene.truth |= {"fetch json /price": "Итого: 90 ₽", "xhr /price": body}


def _frame_inherits(scene: Scene) -> None:
    scene.typed = "Привет"
    _add_script(scene, "Меню", "windows-1251", holder="/frame")
    frame = Page("windows-1251", ["© 2004"], head='<script src="/lang.js"></script>', form="post")
    frame.add_to(scene, "/frame")
    _show(scene, Page("windows-1251", meta="windows-1251", frameset="/frame"))


def _frame_unlike_its_guessed_parent(scene: Scene) -> None:
    Page("KOI8-R", _RUSSIAN.sentences[2:]).add_to(scene, "/frame")
    _show(scene, Page("windows-1251", _RUSSIAN.sentences, body='<iframe src="/frame"></iframe>'))


def _saved_file(path: str, media_type: str, attribute: str, scene: Scene) -> None:
    rows = "".join(f"{number};{text}\r\n" for number, text in enumerate(_GERMAN.sentences * 8))
    _save(scene, path, Response(encode(rows, "cp850"), media_type), attribute)


def _curl(scene: Scene, response: Response, status: int, how: str = "") -> None:
    scene.files["/file"] = response
    scene.steps.append(Step("curl", "/file", how))
    received = response.body[: None if how else response.cut_at]
    scene.truth |= {"exit /file": str(status), "saved /file": received}


def _installer(scene: Scene) -> None:
    start = b"#!/bin/sh\n" + b'tail -n +40 "$0" | tar xz\n' * 40
    body = start + random.Random(0).randbytes(200_000)
    _curl(scene, Response(body, "text/plain", pauses={len(start): 1.5}), 0)


def _resumed_table(scene: Scene) -> None:
    rows = [f"{number};{_RUSSIAN.sentences[number % 5]}\n" for number in range(239)]
    body = encode("".join(["id;note\n", *rows]), "windows-1251")
    cut = Response(body, "text/plain", pauses={8: 1.5}, cut_at=len(body) // 3, serves_ranges=True)
    _curl(scene, cut, 0, "resume")
    scene.truth["first exit /file"] = "18"


def _early_hang_up(scene: Scene) -> None:
    body = encode(Page("windows-1251", _RUSSIAN.sentences * 4).markup(), "windows-1251")
    _curl(scene, Response(body, pauses={12: 1.5}, cut_at=len(body) // 2, framing="HTTP/1.0"), 18)


def _no_last_chunk(texts: list[str], scene: Scene) -> None:
    """The server waits before it hangs up, since Chromium drops what it has not parsed by then."""
    _show(scene, Page("windows-1251", texts))
    size = len(scene.files["/"].body)
    scene.files["/"] = replace(scene.files["/"], framing="chunked", pauses={size: 2.5}, cut_at=size)


def _cut_error_page(scene: Scene) -> None:
    _no_last_chunk([*pages.ASCII_SENTENCES], scene)
    scene.files["/"] = replace(scene.files["/"], status=404)
    scene.truth["status /"] = "404"


def _legacy_comment(scene: Scene) -> None:
    _show(scene, Page("UTF-8", ["Our café serves crème brûlée."], header="UTF-8", body="<!-- ? -->"))
    comment = encode(" ".join(_RUSSIAN.sentences), "windows-1251")
    scene.files["/"] = replace(scene.files["/"], body=scene.files["/"].body.replace(b"?", comment))


def _alphabet_table(scene: Scene) -> None:
    pages.add_earlier_pages(scene, _RUSSIAN, "KOI8-R", "open", label=False)
    letters = [bytes(range(start, start + 32)).decode("latin-1") for start in (0xC0, 0xE0)]
    _show(scene, Page("windows-1252", ["Latin-1 letters", *letters], header="ISO-8859-1"))


def _slow_ascii_head(scene: Scene) -> None:
    scene.typed = "東京"
    _show(scene, Page("Shift_JIS", _JAPANESE.sentences, form="post"), "<body>", 2)


def _slow_after_symbols(scene: Scene) -> None:
    _show(scene, Page("windows-1251", ["Top » Links © 2004", *_RUSSIAN.sentences]), "2004</p>", 1.5)


def _slow_false_header(scene: Scene) -> None:
    _show(scene, Page("GBK", _CHINESE.sentences, header="ISO-8859-1"), "<body>", 1.2)


def _router_script(scene: Scene, *, has_integrity: bool = False) -> None:
    code = _add_script(scene, tidy(*_CHINESE.sentences), "GBK")
    _show(
        scene, Page("GBK", head=f'<script src="/lang.js" {pages.integrity(code) * has_integrity}></script>')
    )


def _router_style(scene: Scene, *, has_integrity: bool = False) -> None:
    text = scene.truth["style /"] = tidy(*_CHINESE.sentences)
    sheet = encode(pages.style_saying(text), "GBK")
    scene.files["/site.css"] = Response(sheet, "text/css")
    link = f'<link rel="stylesheet" href="/site.css" {pages.integrity(sheet) * has_integrity}>'
    _show(scene, Page("GBK", head=link, body='<span id="styled"></span>'))


def _script_charset(text: str, encoding: str, scene: Scene) -> None:
    _add_script(scene, text, encoding)
    script = f'<script src="/lang.js" charset="{encoding}"></script>'
    _show(scene, Page("UTF-8", _GERMAN.sentences, meta="UTF-8", head=script))


def _guest_book(scene: Scene, *, is_linked: bool = False, has_other_traffic: bool = False) -> None:
    scene.typed = "東京"
    Page("Shift_JIS", ["Sign my guest book"], form="post").add_to(scene, "/book")
    if is_linked:
        _show(scene, Page("Shift_JIS", _JAPANESE.sentences, body='<a href="/book"></a>'))
    else:
        pages.add_earlier_pages(scene, _JAPANESE, "Shift_JIS", "open", label=False)
    if has_other_traffic:
        text = tidy(*_JAPANESE.sentences)
        scene.files["/news"] = Response(pages.feed("rss", "UTF-8", text).encode(), "application/rss+xml")
        scene.files["/api"] = Response(f'["{text}"]'.encode(), "application/json; charset=UTF-8")
        scene.files["/gone"] = Response(f"<p>{text}".encode(), "text/html; charset=UTF-8", status=404)
        scene.steps += [Step("ask", "/news", "xhr"), Step("ask", "/api", "xhr"), Step("open", "/gone")]
    scene.steps += [Step("follow" if is_linked else "open", "/book"), Step("look")]


def _feed(media_type: str, encoding: str, scene: Scene) -> None:
    source = pages.feed(media_type, encoding, tidy(*_RUSSIAN.sentences))
    scene.files["/news"] = Response(encode(source, encoding), media_type)
    scene.steps += [Step("open", "/news"), Step("look")]
    is_saved = scene.browser == "firefox"
    scene.truth |= {"saved /news": scene.files["/news"].body} if is_saved else {"text /news": tidy(source)}


def _odd_type(content_type: str, scene: Scene) -> None:
    _show(scene, Page("UTF-8", _RUSSIAN.sentences))
    scene.files["/"] = replace(scene.files["/"], content_type=content_type)
    if scene.browser == "firefox" and "unknown" in content_type:
        scene.truth = {"saved /": scene.files["/"].body}


def _file_name(language: str, name: str, scene: Scene, *, is_escaped: bool = False) -> None:
    encoding = LANGUAGES[language].encodings[0]
    pages.add_earlier_pages(scene, LANGUAGES[language], encoding, "know", label=False)
    written = quote(encode(name, encoding)) if is_escaped else encode(name, encoding).decode("latin-1")
    disposition = ("Content-Disposition", f'attachment; filename="{written}"')
    _save(scene, "/get", Response(random.Random(0).randbytes(500), "application/zip", [disposition]))
    scene.truth["name /get"] = name


def _subtitles(scene: Scene) -> None:
    scene.files["/film.vtt"] = Response(
        encode(pages.subtitles(_RUSSIAN.sentences), "windows-1251"), "text/vtt"
    )
    scene.truth["cues /"] = " ".join(_RUSSIAN.sentences)
    _show(scene, Page("UTF-8", body='<video><track default src="/film.vtt"></video>'))


def _legacy_data(media_type: str, how: str, scene: Scene) -> None:
    text = tidy(*_CHINESE.sentences)
    source = f'{{"text": "{text}"}}' if "json" in media_type else f"<li>{text}</li>"
    body = encode(source, "GBK")
    scene.files["/data"] = Response(body, media_type)
    _show(scene, Page("GBK", _CHINESE.sentences, meta="GBK"))
    scene.steps.append(Step("ask", "/data", how))
    read = {"fetch json": text, "fetch text": source, "fetch bytes": body.decode("latin-1")}
    scene.truth[f"{how} /data"] = read[how]


def _damaged_post(encoding: str, text: str, damaged: bytes, scene: Scene) -> None:
    """A sound page, with a form, a link and a script, but for one post."""
    scene.typed = word = _RUSSIAN.word
    page = Page(encoding, _RUSSIAN.sentences, meta=encoding, said=word, form="post", query=word)
    page.body = '<div class="post" id="post">(post)</div>'
    _show(scene, page)
    scene.files["/"] = replace(scene.files["/"], body=scene.files["/"].body.replace(b"(post)", damaged))
    scene.truth |= {"text /": tidy(page.title, *page.paragraphs, text), "post /": text}


def _post_that_would_mend_into_markup(scene: Scene) -> None:
    text = f"{_RUSSIAN.sentences[0]} <b>{_RUSSIAN.sentences[1]}</b>"
    references = "".join(f"&#{byte};" for byte in encode(text, "windows-1251"))
    _damaged_post("UTF-8", text, references.encode(), scene)


def _exact_type(scene: Scene) -> None:
    """Next.js compares this type as a whole string."""
    scene.files["/action"] = Response('1:"Grüße, you’re in"'.encode(), "text/x-component")
    _show(scene, Page("UTF-8", _GERMAN.sentences, header="UTF-8"))
    scene.steps += [Step("ask", "/action", "fetch type"), Step("ask", "/action", "fetch text")]
    scene.truth |= {"fetch type /action": "text/x-component", "fetch text /action": '1:"Grüße, you’re in"'}


def _old_form_on_a_utf8_site(scene: Scene) -> None:
    scene.typed = "Müller"
    _add_script(scene, "Menü", "windows-1252", holder="/form")
    Page("windows-1252", ["Order"], head='<script src="/lang.js"></script>', form="post").add_to(
        scene, "/form"
    )
    _show(scene, Page("UTF-8", _GERMAN.sentences, header="UTF-8", body='<a href="/form"></a>'))
    scene.steps += [Step("follow", "/form"), Step("look")]


def _old_form_on_a_mixed_site(scene: Scene) -> None:
    scene.typed = "Müller"
    Page("windows-1252", _GERMAN.sentences).add_to(scene, "/de/", is_judged=False)
    scene.steps.append(Step("know", "/de/"))
    pages.add_earlier_pages(scene, _RUSSIAN, "windows-1251", "know", label=True)
    _show(scene, Page("windows-1252", ["Order"], form="post"))


def _frame_under_a_thin_parent(text: str, encoding: str, scene: Scene) -> None:
    Page(encoding, [text]).add_to(scene, "/frame")
    _show(scene, Page("windows-1252", title="© 2004", frameset="/frame"))


def _western_frame_in_a_russian_page(scene: Scene) -> None:
    Page("windows-1252", [*pages.ASCII_SENTENCES, "Café Müller"]).add_to(scene, "/frame")
    _show(scene, Page("windows-1251", _RUSSIAN.sentences, body='<iframe src="/frame"></iframe>'))


def _legacy_comments_in_utf8_code(scene: Scene) -> None:
    comment = Aside("comment", tidy(*_CHINESE.sentences), "GBK").between(b"/*", b"*/")
    scene.files["/lang.js"] = Response(comment + pages.script_saying("确定").encode(), "text/javascript")
    scene.files["/site.css"] = Response(comment + pages.style_saying("取消").encode(), "text/css")
    scene.truth |= {"script /": "确定", "style /": "取消"}
    head = '<script src="/lang.js"></script><link rel="stylesheet" href="/site.css">'
    _show(scene, Page("UTF-8", _CHINESE.sentences, meta="UTF-8", head=head, body='<span id="styled"></span>'))


def _stall_on_a_utf8_site(scene: Scene) -> None:
    pages.add_earlier_pages(scene, _GERMAN, "UTF-8", "know", label=True)
    _show(scene, Page("windows-1252", [*pages.ASCII_SENTENCES, *_GERMAN.sentences]), "004211.</p>", 3.5)


def _odd_disposition(kind: str, scene: Scene) -> None:
    body = encode(tidy(*_GERMAN.sentences * 4), "cp850")
    disposition = ("Content-Disposition", f'{kind}; filename="list.txt"')
    _save(scene, "/list.txt", Response(body, "text/plain", [disposition]))


def _dos_page(scene: Scene) -> None:
    page = Page("IBM852", LANGUAGES["polish"].sentences, meta="ibm852")
    _curl(scene, Response(encode(page.markup(), "IBM852")), 0)


def _form_with_a_footer(encoding: str, text: str, typed: str, footer: Aside, scene: Scene) -> None:
    """Mending may or may not put the footer right. The page's own text and its form must be right."""
    scene.typed = typed
    _show(scene, Page(encoding, [text], header=encoding, form="post", aside=footer))
    del scene.truth["text /"]


def _through_a_service_worker(scene: Scene) -> None:
    scene.steps.append(pages.add_worker(scene, pages.PASSING_WORKER))
    _show(scene, Page("UTF-8", _RUSSIAN.sentences))


def _guest_book_in_a_frame(scene: Scene) -> None:
    """The parent is ASCII and comes first, so it has no label to hand down. Its menu shows the encoding."""
    scene.typed = "東京"
    Page("Shift_JIS", _JAPANESE.sentences).add_to(scene, "/menu")
    Page("Shift_JIS", ["Sign my guest book"], form="post").add_to(scene, "/book")
    open_book = "this.after(Object.assign(document.createElement('iframe'), { src: '/book' }))"
    _show(scene, Page("Shift_JIS", body=f'<iframe src="/menu" onload="{open_book}"></iframe>'))


def _guest_book_after_a_restart(scene: Scene) -> None:
    _guest_book(scene, is_linked=True)
    pages.let_browser_cache(scene)
    scene.before_restart.append(Step("open", "/"))
    scene.truth["revalidated /"] = "true"


def _name_in_a_listing(scene: Scene) -> None:
    path = f"/{quote(encode('Отчёт.zip', 'windows-1251'))}"
    scene.files[path] = Response(random.Random(0).randbytes(500), "application/zip")
    scene.truth |= {f"saved {path}": scene.files[path].body, f"name {path}": "Отчёт.zip"}
    _show(scene, Page("windows-1251", ["Отчёт.zip", "Схемы приёмников.zip"], body=f'<a href="{path}"></a>'))
    scene.steps.append(Step("follow", path))


def _streamed_shell(scene: Scene) -> None:
    page = Page("UTF-8", [*pages.ASCII_SENTENCES, *_GERMAN.sentences], header="UTF-8")
    _show(scene, page, "004211.</p>", 2.8)
    if scene.browser == "chromium":  # Firefox's timings do not show it, even direct.
        scene.truth["streamed /"] = "true"


_POST = tidy(*_RUSSIAN.sentences[:2])
_TWICE_ENCODED = tidy(*_GERMAN.sentences[:2])
_Writer = Callable[[Scene], None]
_LATIN_1_SIGN = Aside("footer", "© 2004 Example Ltd", "windows-1252")
_LATIN_1_FOOTER = Aside("footer", tidy(*LANGUAGES["french"].sentences * 2), "windows-1252")
_UTF_8_ENTRIES = Aside("footer", tidy(*_RUSSIAN.sentences * 3), "UTF-8")
_IN_REPAIR_AND_MEND: dict[str, _Writer] = {
    "footer-sign": partial(_form_with_a_footer, "UTF-8", "Your name", "Müller", _LATIN_1_SIGN),
    "footer-long": partial(_form_with_a_footer, "UTF-8", "Viele Grüße", "Müller", _LATIN_1_FOOTER),
    "utf-8-entries": partial(_form_with_a_footer, "windows-1251", "Гостевая книга", "Привет", _UTF_8_ENTRIES),
    "streamed-shell": _streamed_shell,
}
_WRITERS: dict[str, dict[str, _Writer]] = {
    "fill": {
        "late-shift-jis-meta": partial(_late_meta, "Shift_JIS"),
        "late-iso-2022-jp-meta": partial(_late_meta, "ISO-2022-JP"),
        "late-utf-8-meta-on-known-site": _late_utf8_on_a_known_site,
        "slow-json-on-known-site": _slow_json_on_a_known_site,
        "frame-inherits": _frame_inherits,
        "frame-unlike-guessed-parent": _frame_unlike_its_guessed_parent,
        "linked-csv": partial(_saved_file, "/list.csv", "text/csv", ""),
        "download-attribute": partial(_saved_file, "/list.txt", "text/plain", "download"),
        "curl-installer": _installer,
        "curl-resume": _resumed_table,
        "curl-early-hang-up": _early_hang_up,
        "no-last-chunk": partial(_no_last_chunk, _RUSSIAN.sentences),
        "no-last-chunk-while-held": partial(_no_last_chunk, [*pages.ASCII_SENTENCES]),
        "no-last-chunk-of-error-page": _cut_error_page,
        "slow-after-ascii-head": _slow_ascii_head,
        "slow-after-symbols": _slow_after_symbols,
        "router-script": _router_script,
        "router-script-integrity": partial(_router_script, has_integrity=True),
        "router-style": _router_style,
        "router-style-integrity": partial(_router_style, has_integrity=True),
        "script-charset": partial(_script_charset, _POST, "KOI8-R"),
        "script-charset-one-word": partial(_script_charset, "Yarın", "windows-1254"),
        "guest-book-by-site": _guest_book,
        "guest-book-by-link": partial(_guest_book, is_linked=True),
        "guest-book-after-feed-api-error": partial(_guest_book, has_other_traffic=True),
        "rss-utf-8": partial(_feed, "application/rss+xml", "UTF-8"),
        "rss-koi8-r": partial(_feed, "application/rss+xml", "KOI8-R"),
        "atom-utf-8": partial(_feed, "application/atom+xml", "UTF-8"),
        "atom-koi8-r": partial(_feed, "application/atom+xml", "KOI8-R"),
        "type-unknown-unknown": partial(_odd_type, "unknown/unknown"),
        "type-application-unknown": partial(_odd_type, "application/unknown"),
        "type-star-star": partial(_odd_type, "*/*"),
        "type-without-semicolon": partial(_odd_type, "text/html charset=utf-8"),
        "name-shift-jis": partial(_file_name, "japanese", "取扱説明書.zip"),
        "name-shift-jis-escaped": partial(_file_name, "japanese", "取扱説明書.zip", is_escaped=True),
        "name-shift-jis-backslash": partial(_file_name, "japanese", "予定表.zip"),
        "name-gbk": partial(_file_name, "simplified-chinese", "使用说明书.zip"),
        "name-gbk-escaped": partial(_file_name, "simplified-chinese", "使用说明书.zip", is_escaped=True),
        "name-windows-1251": partial(_file_name, "russian", "Годовой отчет.zip"),
        "name-windows-1251-escaped": partial(_file_name, "russian", "Отчет.zip", is_escaped=True),
        "subtitles": _subtitles,
        "json-decoded-by-site": partial(_legacy_data, "application/json", "fetch bytes"),
        "exact-type": _exact_type,
        "old-form-on-utf-8-site": _old_form_on_a_utf8_site,
        "old-form-on-mixed-site": _old_form_on_a_mixed_site,
        "thin-parent-menu": partial(_frame_under_a_thin_parent, "Меню", "windows-1251"),
        "thin-parent-back": partial(_frame_under_a_thin_parent, "Назад", "windows-1251"),
        "thin-parent-japanese": partial(_frame_under_a_thin_parent, "戻る", "Shift_JIS"),
        "western-frame-in-russian-page": _western_frame_in_a_russian_page,
        "legacy-comments-in-code": _legacy_comments_in_utf8_code,
        "stall-on-utf-8-site": _stall_on_a_utf8_site,
        **{
            f"disposition-{kind}": partial(_odd_disposition, kind)
            for kind in ("attachement", "download", "file")
        },
        "curl-dos-page": _dos_page,
        "service-worker": _through_a_service_worker,
        "guest-book-in-frame": _guest_book_in_a_frame,
        "guest-book-after-restart": _guest_book_after_a_restart,
        "name-in-listing": _name_in_a_listing,
    },
    "repair": {
        "legacy-comment": _legacy_comment,
        "alphabet-table": _alphabet_table,
        "slow-false-header": _slow_false_header,
        **SITE_WRITERS,
        **{f"{name}-in-repair": write for name, write in _IN_REPAIR_AND_MEND.items()},
    },
    "mend": {
        "legacy-json": partial(_legacy_data, "application/json", "fetch json"),
        "legacy-fragment": partial(_legacy_data, "text/html", "fetch text"),
        "legacy-post-in-utf-8": partial(_damaged_post, "UTF-8", _POST, encode(_POST, "windows-1251")),
        "utf-8-post-in-legacy": partial(_damaged_post, "windows-1251", _POST, _POST.encode()),
        "two-legacy-encodings": partial(_damaged_post, "windows-1251", _POST, encode(_POST, "KOI8-R")),
        "twice-encoded-post": partial(
            _damaged_post, "UTF-8", _TWICE_ENCODED, _TWICE_ENCODED.encode().decode("windows-1252").encode()
        ),
        "mending-adds-no-markup": _post_that_would_mend_into_markup,
        **{f"{name}-in-mend": write for name, write in _IN_REPAIR_AND_MEND.items()},
    },
}


def named_scenes() -> list[Scene]:
    """Each is played by several clients, and is named as in `frame-inherits/firefox/http`."""
    scenes = []
    for mode, writers in _WRITERS.items():
        for name, write in writers.items():
            for browser, protocol in _IN_CURL if name.startswith("curl") else _IN_BROWSERS:
                scene = Scene(f"{name}/{browser}/{protocol}", Setup(mode), browser, protocol)
                scene.must_come_right = True
                write(scene)
                if (
                    scene.protocol == protocol or browser == "firefox"
                ):  # Else the other protocol's repeats it.
                    scenes.append(scene)
    return scenes
