"""Makes a scene from its number, by crossing every choice that a site, a visitor and the proxy have."""

import json
import random
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

from tests.harness.differential import pages
from tests.harness.differential.pages import LANGUAGES, NOT_IN_BROWSERS, Page, encode, tidy, with_charset
from tests.harness.differential.scene import FAILED, Response, Scene, Setup, Step
from tests.harness.differential.server import ELSEWHERE

_Choice = TypeVar("_Choice")

# In each table of choices, the numbers are weights.
_SETUPS = {
    Setup("observe"): 2,
    Setup("fill"): 6,
    Setup("repair"): 4,
    Setup("mend"): 4,
    Setup("fill", streams=False): 2,
    Setup("mend", streams=False): 1,
}
# The longest outlasts the 3 s for which the proxy may hold a response.
_PAUSE_SECONDS = {0.2: 3, 1.0: 3, 2.0: 2, 3.6: 2}
_LABELS = {
    "none": 9,
    "header": 2,
    "early meta": 2,
    "late meta": 2,
    "false header": 2,
    "false meta": 1,
    "unknown": 1,
}
# Only a whole document can be in these: a script or a file name in them is unheard of.
_FOR_DOCUMENTS = (*NOT_IN_BROWSERS, "UTF-16")


def generate(number: int, seed: int = 0) -> Scene:
    return _Author(number, seed).write()


class _Author:
    """The subject is the one response that gets the scene's label, timing and compression."""

    def __init__(self, number: int, seed: int) -> None:
        self._chance = random.Random(f"{seed}/{number}")
        self._scene = Scene(
            str(number),
            setup=self._draw(_SETUPS),
            browser=self._draw({"chromium": 9, "firefox": 1}),
            protocol=self._draw({"http": 3, "https": 1, "h2": 1}),
        )
        kinds: dict[Callable[[], None], int] = {
            self._page: 12,
            self._plain_text: 2,
            self._frame: 6,
            self._script: 4,
            self._style: 2,
            self._request: 4,
            self._download: 3,
            self._feed: 1,
            self._track: 1,
        }
        self._write_kind = self._draw(kinds)
        self._scene.facets["kind"] = self._write_kind.__name__.strip("_").replace("_", " ")
        self._language = LANGUAGES[self._choose("language", dict.fromkeys(LANGUAGES, 1))]
        is_document = self._write_kind in (self._page, self._plain_text, self._download)
        first, *others = self._language.encodings
        rest = {name: 2 for name in others if is_document or name not in _FOR_DOCUMENTS}
        self._encoding = self._choose("encoding", {first: 4, **rest})
        self._density = self._choose("text", {"full": 5, "sentence": 2, "word": 2, "symbols": 2, "ascii": 2})
        self._label = self._choose("label", _LABELS)
        self._timing = self._choose("timing", {"quick": 5, "paused": 4, "cut": 1})
        self._scene.typed = self._language.word

    def write(self) -> Scene:
        self._introduce_site()
        self._write_kind()
        return self._scene

    def _draw(self, weights: Mapping[_Choice, int]) -> _Choice:
        return self._chance.choices(list(weights), list(weights.values()))[0]

    def _choose(self, facet: str, weights: Mapping[str, int]) -> str:
        self._scene.facets[facet] = self._draw(weights)
        return self._scene.facets[facet]

    def _maybe(self, share: float) -> bool:
        return self._chance.random() < share

    def _other_encoding(self) -> str:
        """Another that the site's language is written in."""
        unfit = (self._encoding, *_FOR_DOCUMENTS)
        return self._chance.choice([name for name in self._language.encodings if name not in unfit])

    def _introduce_site(self) -> None:
        # Nothing but its site says what an ASCII page's forms and scripts are in, so the two must agree.
        mixed = 0 if self._density == "ascii" else 1
        site = self._choose("site", {"new": 6, "known": 3, "known in another encoding": mixed})
        self._is_site_mixed = site == "known in another encoding"
        if site != "new":
            encoding = self._other_encoding() if self._is_site_mixed else self._encoding
            self._scene.facets["site"] = f"known as {encoding}"
            pages.add_earlier_pages(self._scene, self._language, encoding, "know", label=self._maybe(0.5))

    def _texts(self, encoding: str, density: str | None = None) -> list[str]:
        chance, sentences = self._chance, self._language.sentences
        plain = chance.sample(pages.ASCII_SENTENCES, chance.randint(1, 3))
        symbols = [symbol for symbol in pages.SYMBOLS if pages.fits(symbol, encoding)]
        some_symbols = chance.sample(symbols, min(len(symbols), chance.randint(1, 3)))
        match density or self._density:
            case "full":
                start = chance.choice([[], plain, some_symbols])
                return [*start, *chance.sample(sentences, chance.randint(2, 5))]
            case "sentence":
                return [*plain, chance.choice(sentences)]
            case "word":
                return [*plain, self._language.word]
            case "symbols":
                return [*plain, *some_symbols]
        return plain

    def _labels(self) -> tuple[str | None, str | None]:
        """The subject's label in its header, and the one within it."""
        false = self._chance.choice(["ISO-8859-1", "UTF-8", self._other_encoding()])
        if false == self._encoding or (false, self._encoding) == ("ISO-8859-1", "windows-1252"):
            false = self._other_encoding()
        if self._label.startswith("false"):
            self._scene.facets["false label"] = false
        return {
            "header": (self._encoding, None),
            "early meta": (None, self._encoding),
            "late meta": (None, self._encoding),
            "false header": (false, self._encoding if self._maybe(0.3) else None),
            "false meta": (None, false),
            "unknown": ("none", None),
        }.get(self._label, (None, None))

    def _serve_subject(self, path: str, response: Response) -> bool:
        """Returns whether it is cut. A cut comes after all of its text, which keeps the truth simple."""
        scene, size, is_cut = self._scene, len(response.body), self._timing == "cut"
        modern = 0 if scene.protocol == "http" else 2  # Browsers take these only over HTTPS.
        coding = self._choose("coding", {"none": 8, "gzip": 3, "deflate": 1, "br": modern, "zstd": modern})
        framing = self._choose("framing", {"length": 4, "chunked": 4, "HTTP/1.0": 1, "close": not is_cut})
        pauses = {}
        if self._timing == "paused" or (is_cut and self._maybe(0.5)):
            landmarks = [response.body.find(mark) + len(mark) for mark in (b"<head>", b"<body>", b"</p>")]
            anywhere = [self._chance.randrange(size) for _ in range(4)]
            offsets = [0, size, *anywhere, *(offset for offset in landmarks if offset > 6)]
            pauses[self._chance.choice(offsets)] = self._draw(_PAUSE_SECONDS)
            if self._maybe(0.2):
                pauses.setdefault(self._chance.choice(offsets), 0.2)
        if is_cut and self._maybe(0.8):  # Chromium drops what it has not parsed when the cut comes.
            pauses.setdefault(size, self._draw(_PAUSE_SECONDS))
        if pauses:
            scene.facets["pauses"] = f"{pauses} of {size} bytes"
        scene.files[path] = replace(
            response,
            pauses=pauses,
            cut_at=size if is_cut else None,
            coding=None if coding == "none" else coding,
            framing=framing,
        )
        return is_cut

    def _add_subject_page(self, path: str) -> None:
        header, meta = self._labels()
        texts, language = self._texts(self._encoding), self._language
        page = Page(self._encoding, texts, header=header, meta=meta, is_meta_late=self._label == "late meta")
        if self._density == "full" and self._maybe(0.5):
            page.title = language.title
        if self._maybe(0.05):
            page.paragraphs = [*pages.ASCII_SENTENCES * 400, *texts]
        if self._encoding not in NOT_IN_BROWSERS:  # No browser could send a form in those.
            page.form = self._chance.choice(["get", "post"])
            # The query's own bytes would be taken for markup, were ISO-2022-JP misread.
            if self._density in ("full", "word") and self._encoding != "ISO-2022-JP" and self._maybe(0.3):
                page.query = language.word
        script = self._choose("script", {"none": 3, "inline": self._density != "ascii", "file": 1})
        if script == "inline":
            page.said = texts[-1]
        elif script == "file" and self._encoding not in _FOR_DOCUMENTS:
            said = self._chance.choice([language.word, *language.sentences])
            page.head = '<script src="/menu.js"></script>'
            code = encode(pages.script_saying(said), self._encoding)
            self._scene.files["/menu.js"] = Response(code, "application/x-javascript")
            self._scene.truth[f"script {path}"] = said
        self._serve_subject(path, page.add_to(self._scene, path))

    def _host_page(self, *, may_differ: bool = True) -> Page:
        """The page that holds or leads to the subject."""
        differs = may_differ and self._density != "ascii" and self._maybe(0.2)
        encoding = self._other_encoding() if differs or self._encoding in _FOR_DOCUMENTS else self._encoding
        density = self._draw({"full": 3, "symbols": 1, "ascii": 3})
        label = self._draw({"no label": 3, "header": 1, "meta": 2})
        self._scene.facets["host page"] = f"{encoding}, {density}, {label}"
        return Page(
            encoding,
            self._texts(encoding, density),
            title=self._language.title if density == "full" else "Home",
            header=encoding if label == "header" else None,
            meta=encoding if label == "meta" else None,
        )

    def _visit(self, host: Page, *steps: Step) -> None:
        host.add_to(self._scene, "/")
        self._scene.steps += [Step("open", "/"), Step("look"), *steps]

    def _reach(self, path: str) -> None:
        if self._choose("reached by", {"address": 3, "link": 1}) == "address":
            self._scene.steps += [Step("open", path), Step("look")]
        else:
            host = replace(self._host_page(), body=f'<a href="{path}"></a>')
            self._visit(host, Step("follow", path), Step("look"))

    def _page(self) -> None:
        self._add_subject_page("/page.html")
        self._reach("/page.html")

    def _plain_text(self) -> None:
        text = "\n".join(self._texts(self._encoding))
        content_type = with_charset("text/plain", self._labels()[0])
        self._serve_subject("/notes.txt", Response(encode(text, self._encoding), content_type))
        self._scene.truth["text /notes.txt"] = tidy(text)
        self._reach("/notes.txt")

    def _frame(self) -> None:
        self._add_subject_page("/frame.html")
        host = self._host_page()
        holder = self._choose("held by", {"frameset": 2, "iframe": 2, "iframe of another origin": 1})
        if holder == "frameset":
            host.frameset, host.paragraphs = "/frame.html", ()
        else:
            host.body = f'<iframe src="{"" if holder == "iframe" else ELSEWHERE}/frame.html"></iframe>'
        if ELSEWHERE in host.body:  # Firefox hides the status after a redirect to another origin.
            del self._scene.truth["status /frame.html"]
        self._visit(host)

    def _script(self) -> None:
        said = tidy(*self._texts(self._encoding))
        code = encode(pages.script_saying(said), self._encoding)
        header, within = self._labels()
        media_type = self._chance.choice(["text/javascript", "application/x-javascript"])
        is_cut = self._serve_subject("/lang.js", Response(code, with_charset(media_type, header)))
        modules = 2 * (self._encoding == "UTF-8")
        extra = self._choose("element", {"classic": 3, "integrity": 1, "module": modules})
        attributes = {"integrity": pages.integrity(code), "module": 'type="module"'}.get(extra, "")
        attributes += f' charset="{within}"' * bool(within)
        self._scene.truth["script /"] = FAILED if is_cut else said
        self._visit(replace(self._host_page(), head=f'<script src="/lang.js" {attributes}></script>'))

    def _style(self) -> None:
        said = tidy(*self._texts(self._encoding))
        header, within = self._labels()
        sheet = encode(f'@charset "{within}";\n' * bool(within) + pages.style_saying(said), self._encoding)
        is_cut = self._serve_subject("/site.css", Response(sheet, with_charset("text/css", header)))
        link = f'<link rel="stylesheet" href="/site.css" {pages.integrity(sheet) * self._maybe(0.3)}>'
        if not is_cut:  # Browsers differ on whether a cut sheet applies.
            self._scene.truth["style /"] = said
        self._visit(replace(self._host_page(), head=link, body='<span id="styled"></span>'))

    def _request(self) -> None:
        text = tidy(*self._texts(self._encoding))
        header, within = self._labels()
        # A site that decodes the bytes itself is the reason why mend mode is not the default.
        own_decoder = 0 if self._scene.setup.mode == "mend" else 2
        readers = {"xhr": 4, "xhr document": 1, "fetch text": 2, "fetch json": 2, "fetch bytes": own_decoder}
        how = self._choose("read by", readers)
        prolog = f'<?xml version="1.0" encoding="{within}"?>' * bool(within)
        as_json = json.dumps({"text": text}, ensure_ascii=False)
        documents = {"text/xml": f"{prolog}<list><p>{text}</p></list>"}
        documents["text/html"] = f'<meta charset="{within}">' * bool(within) + f"<p>{text}</p>"
        if how == "fetch json":
            documents = dict.fromkeys(["application/json", "text/html", "text/plain"], as_json)
        elif how != "xhr document":
            documents |= {"application/json": as_json, "text/plain": text}
        media_type = self._choose("type", dict.fromkeys(documents, 1))
        body = encode(documents[media_type], self._encoding)
        is_cut = self._serve_subject("/data", Response(body, with_charset(media_type, header)))
        read = {"xhr document": text, "fetch json": text, "fetch bytes": body.decode("latin-1")}
        self._scene.truth[f"{how} /data"] = FAILED if is_cut else read.get(how, documents[media_type])
        self._visit(self._host_page(), Step("ask", "/data", how))

    def _download(self) -> None:
        rows = enumerate(self._texts(self._encoding) * self._chance.choice([1, 40]))
        body = encode("".join(f"{number};{text}\r\n" for number, text in rows), self._encoding)
        way = self._choose("saved by", {"its type": 1, "download attribute": 1, "attachment": 2})
        path, media_type = ("/list.csv", "text/csv") if way == "its type" else ("/list.txt", "text/plain")
        headers, name = [], path[1:]
        if way == "attachment":
            can_name = self._encoding not in (*_FOR_DOCUMENTS, "ISO-2022-JP")
            spelling = self._choose("name", {"ascii": 1, "raw": 2 * can_name, "percent": 2 * can_name})
            written = name
            if spelling != "ascii":
                name = f"{self._chance.choice([self._language.word, self._language.title])}.txt"
                raw = encode(name, self._encoding)
                written = raw.decode("latin-1") if spelling == "raw" else quote(raw)
            headers.append(("Content-Disposition", f'attachment; filename="{written}"'))
        is_cut = self._serve_subject(
            path, Response(body, with_charset(media_type, self._labels()[0]), headers)
        )
        self._scene.truth |= (
            {f"saved {path}": FAILED} if is_cut else {f"saved {path}": body, f"name {path}": name}
        )
        link = f'<a href="{path}" {"download" * (way == "download attribute")}></a>'
        self._visit(replace(self._host_page(), body=link), Step("follow", path))

    def _feed(self) -> None:
        text = tidy(*self._texts(self._encoding))
        header, within = self._labels()
        types = {"application/rss+xml": 2, "application/atom+xml": 2, "text/xml": 1}
        media_type = self._choose("type", types)
        source = pages.feed(media_type, within, text)
        body = encode(source, self._encoding)
        is_cut = self._serve_subject("/news", Response(body, with_charset(media_type, header)))
        if media_type == "text/xml":
            self._scene.truth["text /news"] = text
        elif self._scene.browser == "firefox":
            self._scene.truth["saved /news"] = FAILED if is_cut else body
        else:
            self._scene.truth["text /news"] = tidy(source)
        self._reach("/news")

    def _track(self) -> None:
        cues = self._texts(self._encoding)
        body = encode(pages.subtitles(cues), self._encoding)
        if not self._serve_subject("/film.vtt", Response(body, with_charset("text/vtt", self._labels()[0]))):
            self._scene.truth["cues /"] = " ".join(cues)
        self._visit(replace(self._host_page(), body='<video><track default src="/film.vtt"></video>'))
