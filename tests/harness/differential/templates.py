"""Writes the pages of a site that has one template, with parts pasted in that may be in any encoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tests.harness.differential.pages import ASCII_SENTENCES, Language, encode, tidy, with_charset
from tests.harness.differential.scene import Aspects, Response, Scene
from tests.harness.differential.server import INBOX

PLAIN_ENGLISH = Language(["windows-1252", "UTF-8"], "Müller", "Sailing club", [*ASCII_SENTENCES], "uk")
# Two curly quotes in each, as a word processor writes them.
QUOTED_SENTENCES = (
    "The harbour master called it “a very ordinary winter” and went back to his tea.",
    "We don’t expect the slipway to open before May, and the crane isn’t booked yet.",
    "Her new boat, the “Kittiwake”, came second in both of the long races.",
    "It’s the committee’s view that the fees should stay as they are for another year.",
)
SUBJECT = "/page.html"  # Every menu links to it.


class Pasted(NamedTuple):
    text: str
    encoding: str
    element: str = "div"  # or "comment", for one in the markup

    def markup(self, name: str) -> bytes:
        marks = f'<{self.element} class="post" id="{name}">', f"</{self.element}>"
        start, end = ("<!--", "-->") if self.element == "comment" else marks
        return encode(f"{start} {self.text}  {end}\n", self.encoding)


@dataclass(frozen=True)
class Template:
    encoding: str
    language: Language = PLAIN_ENGLISH  # of the title, menu and heading
    header: str | None = None  # the label in Content-Type
    meta: str | None = None

    def add_page(
        self,
        scene: Scene,
        path: str,
        own: Sequence[str] = (),
        pasted: Sequence[Pasted] = (),
        *,
        form: str | None = None,
        query: str | None = None,
    ) -> Aspects:
        """Returns the page's truth. `own` is the site's own text, `form` a method, and `query` is in a link.

        A part in another encoding has no truth, since only a label that breaks the form would show it.
        """
        title = self.language.title
        entry = "News" if self.language is PLAIN_ENGLISH else self.language.word
        top = f'<body><div><a href="/">Home</a> <a href="{SUBJECT}" target="_self">{entry}</a></div>\n'
        top += f"<h1>{title}</h1>\n" + "".join(f"<p>{paragraph}</p>\n" for paragraph in own)
        words = [title, "Home", entry, title, *own]
        truth: Aspects = {"status": "200"}
        bottom = ""
        if form:
            bottom += f'<form action="{INBOX}" method="{form}">{entry} <input name="q"></form>'
            words.append(entry)
            truth["form"] = encode(scene.typed, self.encoding)
        if query:
            bottom += f'<a id="query" href="{INBOX}?q={query}"></a>'
            truth["link"] = encode(query, self.encoding)
        truth["template"] = tidy(*words)
        middle = b""
        for number, part in enumerate(pasted):
            middle += part.markup(f"part{number}")
            if part.encoding == self.encoding and part.element != "comment":
                truth[f"part{number}"] = tidy(part.text)
        self._serve(
            scene, path, encode(top, self.encoding) + middle + encode(f"{bottom}</body>", self.encoding)
        )
        return {f"{aspect} {path}": value for aspect, value in truth.items()}

    def add_frameset(self, scene: Scene, path: str, menu: "Template") -> Aspects:
        """Its menu frame opens the subject in the frame beside it. Returns the menu's truth."""
        frames = b'<frameset cols="20%,*"><frame src="/menu.html"><frame name="main"></frameset>'
        self._serve(scene, path, frames)
        truth = menu.add_page(scene, "/menu.html")
        page = scene.files["/menu.html"]
        scene.files["/menu.html"] = Response(page.body.replace(b'"_self"', b'"main"'), page.content_type)
        return truth

    def _serve(self, scene: Scene, path: str, body: bytes) -> None:
        meta = f'<meta http-equiv="Content-Type" content="text/html; charset={self.meta}">' * bool(self.meta)
        head = encode(f"<html><head>{meta}<title>{self.language.title}</title></head>\n", self.encoding)
        scene.files[path] = Response(head + body + b"</html>", with_charset("text/html", self.header))


def add_text_file(scene: Scene, path: str, language: Language, encoding: str) -> None:
    scene.files[path] = Response(encode("\n".join(language.sentences), encoding), "text/plain")
