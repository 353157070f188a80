"""Makes a scene from its number, by crossing every choice that a site, a visitor and the proxy have."""

import json
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from tests.harness.differential import pages
from tests.harness.differential.author import Author
from tests.harness.differential.pages import (
    LANGUAGES,
    NOT_IN_BROWSERS,
    Aside,
    Language,
    Page,
    encode,
    tidy,
    with_charset,
)
from tests.harness.differential.scene import FAILED, Response, Scene, Setup, Step
from tests.harness.differential.server import ELSEWHERE

# In each table of choices, the numbers are weights.
_SETUPS = {
    Setup("observe"): 1,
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
# What a foreign section of a site is most often written in.
_WESTERN = ("english", "german", "french")
_LOCALES = {"russian": "ru", "ukrainian": "ru", "japanese": "ja"}


def generate(number: int, seed: int = 0) -> Scene:
    return _Author(number, seed).write()


def with_twins(scenes: Iterable[Scene]) -> list[Scene]:
    return [one for scene in scenes for one in (scene, scene.twin) if one]


class _Author(Author):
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
            self._program: 1,
        }
        self._write_kind = self._draw(kinds)
        self._scene.facets["kind"] = self._write_kind.__name__.strip("_").replace("_", " ")
        language = self._choose("language", dict.fromkeys(LANGUAGES, 1) | dict.fromkeys(_WESTERN, 2))
        self._language = LANGUAGES[language]
        # The rest of the site may be in another language.
        self._site_language = self._language
        if self._maybe(0.25):
            weights = dict.fromkeys(LANGUAGES, 1) | dict.fromkeys(_WESTERN, 4) | {language: 0}
            self._site_language = LANGUAGES[self._choose("the site's language", weights)]
        if self._maybe(0.25):
            self._scene.country = self._scene.facets["domain"] = self._site_language.country
        if language in _LOCALES and self._scene.browser == "chromium" and self._maybe(0.4):
            self._scene.browser += f"-{_LOCALES[language]}"
        is_document = self._write_kind in (self._page, self._plain_text, self._download, self._program)
        first, *others = self._language.encodings
        rest = {name: 2 for name in others if is_document or name not in _FOR_DOCUMENTS}
        self._encoding = self._choose("encoding", {first: 4, **rest})
        self._density = self._choose("text", {"full": 5, "sentence": 2, "word": 2, "symbols": 2, "ascii": 2})
        self._label = self._choose("label", _LABELS)
        self._timing = self._choose("timing", {"quick": 5, "paused": 4, "cut": 1})
        self._scene.typed = self._language.word
        # Pages with a form need to know what else the site has sent, to find their twins.
        self._pages: list[tuple[Page, Language]] = []
        self._find_twin: Callable[[], None] = lambda: None

    def write(self) -> Scene:
        scene = self._scene
        visits = {"first": 14, "cached": 1, "after a restart": 1, "cached, after a restart": 1}
        visits |= {"through a service worker": 2, "from a service worker's cache": 1}
        visit = self._choose("visit", {"first": 1} if self._write_kind == self._program else visits)
        if "cached" in visit:
            scene.protocol = "http"
        earlier = self._introduce_site()
        self._write_kind()
        if "worker" in visit:
            paths = [path for path in scene.files if "earlier" not in path]
            code = pages.STORING_WORKER % json.dumps(paths) if "cache" in visit else pages.PASSING_WORKER
            earlier.append(pages.add_worker(scene, code))
        elif "cached" in visit:
            pages.let_browser_cache(scene)
            earlier.append(scene.steps[0])
        if "restart" in visit:
            scene.before_restart = earlier
        else:
            scene.steps[:0] = earlier
        scene.facets |= {"mode": str(scene.setup), "browser": scene.browser}
        self._find_twin()
        return scene

    def _other_encoding(self, language: Language | None = None) -> str:
        """One that the language is written in, and that is not the subject's."""
        unfit = (self._encoding, *_FOR_DOCUMENTS)
        return self._chance.choice(
            [name for name in (language or self._language).encodings if name not in unfit]
        )

    def _introduce_site(self) -> list[Step]:
        """Up to four pages that the proxy has seen before, from sections that may differ in encoding."""
        site = self._choose("site", {"new": 5, "one encoding": 3, "another encoding": 2, "mixed": 2})
        own, other = (
            (self._language, self._encoding),
            (self._site_language, self._other_encoding(self._site_language)),
        )
        count = self._chance.randint(1, 3)
        sections = {"one encoding": [own] * count, "another encoding": [other] * count}
        sections["mixed"] = self._chance.sample([own, *[other] * count], count + 1)
        is_labelled = {own[1]: self._maybe(0.5), other[1]: self._maybe(0.5)}
        steps = []
        for number, (language, encoding) in enumerate(sections.get(site, [])):
            page = Page(encoding, language.sentences[number : number + 3], language.title)
            page.meta = encoding if is_labelled[encoding] else None
            steps.append(Step("know", f"/{encoding}/earlier{number}.html"))
            page.add_to(self._scene, steps[-1].path, is_judged=False)
            self._pages.append((page, language))
            self._scene.facets[f"earlier page {number}"] = f"{encoding}{', labelled' * bool(page.meta)}"
        return steps

    def _aside(self, kinds: Mapping[str, int]) -> Aside | None:
        """In one document of five, a comment or footer in another encoding."""
        if not self._maybe(0.2) or self._encoding in (*_FOR_DOCUMENTS, "ISO-2022-JP"):
            return None
        language = self._site_language
        encoding = self._other_encoding(language).replace("ISO-2022-JP", "EUC-JP")
        density = self._draw({"full": 1, "sentence": 1, "symbols": 1})
        aside = Aside(self._draw(kinds), tidy(*self._texts(encoding, density, language)), encoding)
        self._scene.facets[aside.kind] = f"{encoding}, {density}"
        return aside

    def _comment(self) -> bytes:
        aside = self._aside({"comment": 1})
        return aside.between(b"/*", b"*/\n") if aside else b""

    def _texts(
        self, encoding: str, density: str | None = None, language: Language | None = None
    ) -> list[str]:
        language = language or self._language
        chance, sentences = self._chance, language.sentences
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
                return [*plain, language.word]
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
            self._find_twin = partial(self._find_form_twin, page, path)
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
        page.aside = self._aside({"comment": 1, "footer": 2})
        self._serve_subject(path, page.add_to(self._scene, path))

    def _find_form_twin(self, subject: Page, path: str) -> None:
        """Look for a site that would have sent these very pages, but expects the form in another encoding."""
        scene = self._scene
        for rival, language in self._rivals(subject).items():
            sent = encode(language.word, rival)
            if sent != scene.truth[f"form {path}"]:
                twin = replace(scene, typed=language.word, truth=scene.truth | {f"form {path}": sent})
                scene.pair_with(twin, "a form's encoding")
                return

    def _rivals(self, subject: Page) -> dict[str, Language]:
        """The other encodings that the bytes point to as much as to the subject's own."""

        def reads_alike(page: Page, rival: str) -> bool:
            text = page.markup()
            return pages.fits(text, rival) and encode(text, rival) == encode(text, page.encoding)

        aside, is_labelled = subject.aside, self._encoding in (subject.header, subject.meta)
        if aside and aside.kind == "footer":
            # The twin's page is wholly in the footer's encoding. A few symbols cannot refute a true label.
            is_telling = not (is_labelled and self._scene.facets["footer"].endswith("symbols"))
            return (
                {aside.encoding: self._site_language}
                if is_telling and reads_alike(subject, aside.encoding)
                else {}
            )
        # The twin's whole site is in a legacy encoding, and has given some sign of it.
        site = [subject, *(page for page, _ in self._pages)]
        labels = {page.header or page.meta for page in site[1:]} - {None}
        if is_labelled or not (labels or any(not page.markup().isascii() for page in site)):
            return {}
        candidates = dict.fromkeys(self._language.encodings, self._language)
        candidates |= {page.encoding: language for page, language in self._pages}
        return {
            rival: language
            for rival, language in candidates.items()
            if rival not in (self._encoding, "UTF-8", *_FOR_DOCUMENTS)
            and labels <= {rival}
            and all(reads_alike(page, rival) for page in site)
        }

    def _host_page(self) -> Page:
        """The page that holds or leads to the subject."""
        language, encoding = self._language, self._encoding
        if self._maybe(0.25) or encoding in _FOR_DOCUMENTS:
            language, encoding = self._site_language, self._other_encoding(self._site_language)
        density = self._draw({"full": 3, "word": 1, "symbols": 2, "ascii": 3})
        label = self._draw({"no label": 3, "header": 1, "meta": 2})
        self._scene.facets["host page"] = f"{encoding}, {density}, {label}"
        texts = self._texts(encoding, density, language)
        title = language.title if density == "full" else texts[-1]  # A frameset has no other text.
        page = Page(encoding, texts, title, encoding if label == "header" else None)
        page.meta = encoding if label == "meta" else None
        self._pages.append((page, language))
        return page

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
        code = self._comment() + encode(pages.script_saying(said), self._encoding)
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
        sheet += self._comment()
        is_cut = self._serve_subject("/site.css", Response(sheet, with_charset("text/css", header)))
        link = f'<link rel="stylesheet" href="/site.css" {pages.integrity(sheet) * self._maybe(0.3)}>'
        if not is_cut:  # Browsers differ on whether a cut sheet applies.
            self._scene.truth["style /"] = said
        self._visit(replace(self._host_page(), head=link, body='<span id="styled"></span>'))

    def _request(self) -> None:
        text = tidy(*self._texts(self._encoding))
        header, within = self._labels()
        readers = {
            "xhr": 4,
            "xhr document": 1,
            "fetch text": 2,
            "fetch json": 2,
            "fetch bytes": 2,
            "fetch type": 2,
        }
        how = self._choose("read by", readers)
        prolog = f'<?xml version="1.0" encoding="{within}"?>' * bool(within)
        as_json = json.dumps({"text": text}, ensure_ascii=False)
        documents = {"text/xml": f"{prolog}<list><p>{text}</p></list>"}
        documents["text/html"] = f'<meta charset="{within}">' * bool(within) + f"<p>{text}</p>"
        if how == "fetch json":
            documents = dict.fromkeys(["application/json", "text/html", "text/plain"], as_json)
        elif how != "xhr document":
            documents |= {"application/json": as_json, "text/plain": text, "text/x-component": text}
        media_type = self._choose("type", dict.fromkeys(documents, 1))
        body = encode(documents[media_type], self._encoding)
        content_type = with_charset(media_type, header)
        is_cut = self._serve_subject("/data", Response(body, content_type))
        source = documents[media_type]
        read = {"xhr document": text, "fetch json": text, "fetch bytes": body.decode("latin-1")}
        read["fetch type"] = content_type
        self._scene.truth[f"{how} /data"] = FAILED if is_cut else read.get(how, source)
        self._visit(self._host_page(), Step("ask", "/data", how))

        def pair(other_way: str, reason: str) -> None:
            """The twin's script makes the same request, and reads the response in another way."""
            scene = self._scene
            truth = {name: value for name, value in scene.truth.items() if name != f"{how} /data"}
            steps = [*scene.steps[:-1], Step("ask", "/data", other_way)]
            scene.pair_with(replace(scene, steps=steps, truth=truth | {f"{other_way} /data": source}), reason)

        is_legacy = body != source.encode()
        if how == "fetch bytes" and is_legacy and not is_cut and self._scene.setup.mode == "mend":
            self._find_twin = partial(pair, "fetch text", "legacy data in `mend`")
        elif how == "fetch type" and not is_cut and (is_legacy or self._label.startswith("false")):
            self._find_twin = partial(pair, "xhr", "the type of legacy or mislabelled data")

    def _download(self) -> None:
        rows = enumerate(self._texts(self._encoding) * self._chance.choice([1, 40]))
        body = encode("".join(f"{number};{text}\r\n" for number, text in rows), self._encoding)
        ways = {"its type": 2, "download attribute": 1, "download attribute, HTML": 1, "disposition": 4}
        way = self._choose("saved by", ways)
        path, media_type = ("/list.csv", "text/csv") if way == "its type" else ("/list.txt", "text/plain")
        if "HTML" in way:
            path, media_type = "/list.html", "text/html"
            body = encode(Page(self._encoding, self._texts(self._encoding)).markup(), self._encoding)
        headers, name = [], path[1:]
        can_name = self._encoding not in (*_FOR_DOCUMENTS, "ISO-2022-JP")
        own_name = self._chance.choice([self._language.word, self._language.title])
        if way == "its type" and can_name and self._maybe(0.5):
            self._scene.facets["name"] = "in the URL"
            name = f"{own_name}.csv"
            path = f"/{quote(encode(name, self._encoding))}"
        elif way == "disposition":
            spelling = self._choose("name", {"ascii": 1, "raw": 2 * can_name, "percent": 2 * can_name})
            written = name
            if spelling != "ascii":
                name = f"{own_name}.txt"
                raw = encode(name, self._encoding)
                written = raw.decode("latin-1") if spelling == "raw" else quote(raw)
            # RFC 6266 takes every type that it does not know for an attachment.
            kind = self._choose("disposition", {"attachment": 3, "attachement": 1, "download": 1, "file": 1})
            headers.append(("Content-Disposition", f'{kind}; filename="{written}"'))
        is_cut = self._serve_subject(
            path, Response(body, with_charset(media_type, self._labels()[0]), headers)
        )
        self._scene.truth |= (
            {f"saved {path}": FAILED} if is_cut else {f"saved {path}": body, f"name {path}": name}
        )
        link = f'<a href="{path}" {"download" * ("attribute" in way)}></a>'
        self._visit(replace(self._host_page(), body=link), Step("follow", path))

    def _program(self) -> None:
        """curl saves a page."""
        scene, (header, meta) = self._scene, self._labels()
        scene.browser, scene.protocol = "curl", scene.protocol.replace("h2", "https")
        page = Page(self._encoding, self._texts(self._encoding), header=header, meta=meta)
        response = page.add_to(scene, "/page.html", is_judged=False)
        is_cut = self._serve_subject("/page.html", response)
        scene.files["/page.html"] = replace(scene.files["/page.html"], coding=None)  # curl asks for none.
        scene.truth |= {"exit /page.html": "18" if is_cut else "0", "saved /page.html": response.body}
        scene.steps.append(Step("curl", "/page.html"))
        label = scene.facets.get("false label", "UTF-8")
        if scene.setup.mode == "mend" and label != "UTF-8" and not is_cut:
            # The twin's program reads the page by its label, and has asked for `mend` to get the right text.
            mended = encode(
                page.markup(), "windows-1252" if label == "ISO-8859-1" else label, "xmlcharrefreplace"
            )
            truth = scene.truth | {"saved /page.html": mended}
            if truth != scene.truth:
                self._find_twin = lambda: scene.pair_with(
                    replace(scene, truth=truth), "legacy data in `mend`"
                )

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
