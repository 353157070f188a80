"""Writes a scene's documents, each with its truth. Python's own codecs encode them, not unbake's."""

import base64
import hashlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tests.harness.differential.scene import Aspects, Response, Scene, Step
from tests.harness.differential.server import INBOX

NOT_IN_BROWSERS = ("cp850", "IBM852", "HZ-GB-2312", "ISO-2022-KR")
ASCII_SENTENCES = (
    "Welcome to our home page.",
    "This site is best viewed at 800 x 600.",
    "Last updated on 12 March 2004.",
    "Questions and comments go to the webmaster.",
    "You are visitor number 004211.",
)
SYMBOLS = ("Top » Links", "© 2004", "25°", "§ 4", "Home · Mail", "±3", "“New”", "1998–2004", "€ 5", "№ 7")
_CODECS = {"windows-874": "cp874", "Shift_JIS": "cp932"}
# Puts what follows it past the first 1,024 bytes, which are all that the standard's prescan reads.
_LONG_SCRIPT = f"<script>var menu = {[f'/pictures/button{n}.gif' for n in range(60)]};</script>"

# A service worker that passes every request on, and one that first stores the given paths.
PASSING_WORKER = "onfetch = (event) => event.respondWith(fetch(event.request));"
STORING_WORKER = """
oninstall = (event) => event.waitUntil(
    caches.open("site").then((cache) => Promise.allSettled(%s.map((path) => cache.add(path)))));
onfetch = (event) => event.respondWith(
    caches.match(event.request).then((stored) => stored ?? fetch(event.request)));
"""


class Language(NamedTuple):
    encodings: list[str]
    word: str
    title: str
    sentences: list[str]
    country: str  # its top-level domain


LANGUAGES = {
    name: Language(**table)
    for name, table in tomllib.loads(Path(__file__).with_name("texts.toml").read_text("utf-8")).items()
}


def encode(text: str, encoding: str, errors: str = "strict") -> bytes:
    return text.encode(_CODECS.get(encoding, encoding), errors)


def fits(text: str, encoding: str) -> bool:
    # Only the characters of JIS X 0208 and the like mean the same to Python's codecs and to browsers'.
    is_east_asian = encoding != "UTF-8" and len("一".encode(_CODECS.get(encoding, encoding), "ignore")) > 1
    try:
        return bool(encode(text, encoding)) and not (is_east_asian and set(text) & set("·–€№"))
    except UnicodeEncodeError:
        return False


def with_charset(media_type: str, label: str | None) -> str:
    return f"{media_type}; charset={label}" if label else media_type


def tidy(*texts: str) -> str:
    return " ".join(" ".join(texts).split())


def script_saying(text: str) -> str:
    return f'document.documentElement.setAttribute("data-said", "{text}");\n'


def style_saying(text: str) -> str:
    return f'body {{ margin: 0 }}\n#styled::before {{ content: "{text}" }}\n'


def subtitles(cues: Sequence[str]) -> str:
    return "WEBVTT\n" + "".join(f"\n00:0{n}.000 --> 00:0{n}.900\n{cue}\n" for n, cue in enumerate(cues))


def feed(media_type: str, prolog: str | None, text: str) -> str:
    start = f'<?xml version="1.0" encoding="{prolog}"?>\n' if prolog else ""
    if "atom" in media_type:
        return f'{start}<feed xmlns="http://www.w3.org/2005/Atom"><title>{text}</title></feed>'
    return f'{start}<rss version="2.0"><channel><title>{text}</title></channel></rss>'


def integrity(body: bytes) -> str:
    return f'integrity="sha256-{base64.b64encode(hashlib.sha256(body).digest()).decode()}"'


class Aside(NamedTuple):
    """A part of a document that someone pasted in, in an encoding of its own."""

    kind: str  # "comment" or "footer"
    text: str
    encoding: str

    def between(self, start: bytes, end: bytes) -> bytes:
        return b"%b %b  %b" % (start, encode(self.text, self.encoding), end)


@dataclass
class Page:
    encoding: str
    paragraphs: Sequence[str] = ()
    title: str = "Home"
    header: str | None = None  # the label in Content-Type
    meta: str | None = None
    is_meta_late: bool = False
    head: str = ""  # markup that shows no text
    body: str = ""  # likewise
    said: str | None = None  # by a script in the page
    form: str | None = None  # its method
    query: str | None = None  # in a link
    frameset: str | None = None  # the path of its one frame, which replaces the body
    aside: Aside | None = None  # at the end of the body

    @property
    def _has_footer(self) -> bool:
        return self.aside is not None and self.aside.kind == "footer"

    def markup(self) -> str:
        meta = f'<meta http-equiv="Content-Type" content="text/html; charset={self.meta}">' * bool(self.meta)
        script = f"<script>{script_saying(self.said)}</script>" if self.said else ""
        head = f"{_LONG_SCRIPT * self.is_meta_late}{meta}<title>{self.title}</title>{script}{self.head}"
        if self.frameset:
            return f'<html><head>{head}</head><frameset><frame src="{self.frameset}"></frameset></html>'
        body = "".join(f"<p>{paragraph}</p>\n" for paragraph in self.paragraphs)
        body = (f'<div class="post" id="main">{body}</div>' if self._has_footer else body) + self.body
        if self.form:
            body += f'<form action="{INBOX}" method="{self.form}"><input name="q"></form>'
        if self.query:
            body += f'<a id="query" href="{INBOX}?q={self.query}"></a>'
        return f"<html><head>{head}</head>\n<body>{body}</body></html>"

    def add_to(self, scene: Scene, path: str, *, is_judged: bool = True) -> Response:
        body = encode(self.markup(), self.encoding)
        if self.aside:
            marks = (b"<p>", b"</p>") if self._has_footer else (b"<!--", b"-->")
            body = body.replace(b"</body>", self.aside.between(*marks) + b"</body>")
        response = Response(body, with_charset("text/html", self.header))
        scene.files[path] = response
        if is_judged:
            scene.truth |= {f"{aspect} {path}": value for aspect, value in self._truth(scene.typed).items()}
        return response

    def _truth(self, typed: str) -> Aspects:
        sent_as = "UTF-8" if self.encoding == "UTF-16" else self.encoding
        truth: Aspects = {"status": "200", "text": tidy(self.title, *self.paragraphs)}
        if self.aside and self._has_footer:
            # Only mending can make the whole text right, so the page's own text is an aspect too.
            truth["main"] = tidy(*self.paragraphs)
            truth["text"] = tidy(self.title, *self.paragraphs, self.aside.text)
        if self.said:
            truth["script"] = self.said
        if self.form:
            truth["form"] = encode(typed, sent_as)
        if self.query:
            truth["link"] = encode(self.query, sent_as)
        return truth


def add_earlier_pages(scene: Scene, language: Language, encoding: str, action: str, *, label: bool) -> None:
    """Three pages of plain running text, which make the site known."""
    for number in range(3):
        path, text = f"/earlier{number}.html", language.sentences[number : number + 3]
        page = Page(encoding, text, language.title, meta=encoding if label else None)
        page.add_to(scene, path, is_judged=False)
        scene.steps.append(Step(action, path))


def add_worker(scene: Scene, code: str) -> Step:
    """The step that installs it. A service worker needs HTTPS."""
    scene.protocol = "h2" if scene.protocol == "h2" else "https"
    scene.files["/worker.js"] = Response(code.encode(), "text/javascript")
    return Step("install", "/worker.js")


def let_browser_cache(scene: Scene) -> None:
    """Browsers cache nothing from a server whose certificate they do not trust, so this takes plain HTTP."""
    scene.protocol = "http"
    for path, response in scene.files.items():
        scene.files[path] = replace(response, is_revalidated=response.cut_at is None)
