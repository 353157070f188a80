"""Makes a scene from its number: a visit to a site with one template, and parts pasted into its pages."""

import random
from dataclasses import replace

from tests.harness.differential.author import Author
from tests.harness.differential.pages import ASCII_SENTENCES, LANGUAGES, NOT_IN_BROWSERS, Language, tidy
from tests.harness.differential.scene import Aspects, Scene, Setup, Step
from tests.harness.differential.templates import (
    PLAIN_ENGLISH,
    QUOTED_SENTENCES,
    SUBJECT,
    Pasted,
    Template,
    add_text_file,
)

# In each table of choices, the numbers are weights.
_SETUPS = {Setup("repair"): 11, Setup("repair", streams=False): 4, Setup("fill"): 2, Setup("mend"): 3}
_LABELS = {
    "true header": 4,
    "true meta": 2,
    "none": 5,
    "false header": 3,
    "false header, true meta": 2,
    "false meta": 2,
}
_SUBJECTS = {
    "board": 3,
    "guest book": 3,
    "article": 3,
    "contact form": 2,
    "ASCII form": 2,
    "only in href": 1,
    "frame": 2,
}
_LANGUAGES = {"plain English": PLAIN_ENGLISH, **LANGUAGES}
# No one pastes these into a page, or a page in one of them holds nothing else.
_UNMIXABLE = (*NOT_IN_BROWSERS, "UTF-16", "ISO-2022-JP")


def generate_site(number: int, seed: int = 0) -> Scene:
    return _Author(number, seed).write()


class _Author(Author):
    def __init__(self, number: int, seed: int) -> None:
        self._chance = random.Random(f"site/{seed}/{number}")
        self._scene = scene = Scene(
            f"site-{number}",
            setup=self._draw(_SETUPS),
            browser=self._draw({"chromium": 9, "firefox": 1}),
            protocol=self._draw({"http": 6, "https": 1, "h2": 1}),
        )
        scene.facets |= {"mode": str(scene.setup), "browser": scene.browser}
        weights = dict.fromkeys(_LANGUAGES, 1) | {"plain English": 7, "english": 3, "german": 2, "french": 2}
        self._language = _LANGUAGES[self._choose("language", weights)]
        scene.typed = self._language.word
        if self._maybe(0.2):
            scene.country = scene.facets["domain"] = self._language.country
        self._encoding = scene.facets["encoding"] = self._chance.choice(self._encodings(self._language))
        # A site in any language may run a program whose menus are in English.
        menus = self._choose("menus", {"its language": 3, "ASCII": 1})
        language = self._language if menus == "its language" else PLAIN_ENGLISH
        self._template = Template(self._encoding, language, *self._labels())

    def write(self) -> Scene:
        scene = self._scene
        scene.is_deep_link = (
            self._choose("entered by", {"the home page": 3, "a deep link": 1}) == "a deep link"
        )
        home = {} if scene.is_deep_link else self._visit_home()
        detour = self._choose(
            "on the way", {"nothing": 5, "a foreign .txt": 2, "a guest book": 2, "a page": 1}
        )
        self._take_detour(detour)
        if scene.steps and self._maybe(0.1):
            scene.facets["restart"] = "yes"
            scene.before_restart, scene.steps = scene.steps, []
        else:
            scene.truth |= home
        self._visit_subject(has_menu=bool(scene.steps) and detour != "a foreign .txt")
        if self._choose("timing", {"quick": 9, "paused": 1}) == "paused":
            page = scene.files[SUBJECT]
            pauses = {self._chance.randrange(len(page.body)): self._draw({0.2: 2, 1.0: 1})}
            scene.files[SUBJECT] = replace(page, pauses=pauses, framing="chunked")
        return scene

    @staticmethod
    def _encodings(language: Language) -> list[str]:
        return [name for name in language.encodings if name not in _UNMIXABLE]

    def _labels(self) -> tuple[str | None, str | None]:
        """Those in the header and the meta tag of every page."""
        true = "ISO-8859-1" if self._encoding == "windows-1252" else self._encoding
        labels = ["ISO-8859-1", "UTF-8", *self._encodings(self._language)]
        false = self._chance.choice([name for name in labels if name not in (true, self._encoding)])
        label = self._choose("label", _LABELS)
        if label.startswith("false"):
            self._scene.facets["false label"] = false
        return {
            "true header": (true, None),
            "true meta": (None, true),
            "none": (None, None),
            "false header": (false, None),
            "false header, true meta": (false, true),
            "false meta": (None, false),
        }[label]

    def _sentences(self, language: Language, least: int, most: int) -> list[str]:
        return self._chance.sample(language.sentences, self._chance.randint(least, most))

    def _native(self, element: str = "div") -> Pasted:
        return Pasted(tidy(*self._sentences(self._language, 1, 2)), self._encoding, element)

    def _stray(self, path: str, element: str = "div", most: int = 3) -> Pasted:
        """A part in any language and encoding, of up to `most` sentences."""
        kind = self._draw({"quotes": 2, "the site's language": 3, "any language": 4})
        if kind == "quotes":
            language = PLAIN_ENGLISH._replace(sentences=[*QUOTED_SENTENCES])
        elif kind == "any language" or self._language is PLAIN_ENGLISH:
            language = self._chance.choice(list(LANGUAGES.values()))
        else:
            language = self._language
        encoding = self._chance.choice(self._encodings(language))
        sentences = self._sentences(language, 1, min(most, len(language.sentences)))
        facets, facet = self._scene.facets, f"pasted in {path}"
        facets[facet] = f"{facets.get(facet, '')} {encoding} ({kind}, {len(sentences)}, {element})".strip()
        return Pasted(tidy(*sentences), encoding, element)

    def _trimmings(self, path: str) -> list[Pasted]:
        if not self._maybe(0.15):
            return []
        return [self._stray(path, self._chance.choice(["footer", "comment"]), most=1)]

    def _method(self, share: float = 1) -> str | None:
        return self._chance.choice(["get", "post"]) if self._maybe(share) else None

    def _visit_home(self) -> Aspects:
        own = self._sentences(self._language, 2, 5)
        self._scene.steps += [Step("open", "/"), Step("look")]
        return self._template.add_page(self._scene, "/", own, self._trimmings("/"), form=self._method(0.3))

    def _take_detour(self, detour: str) -> None:
        """What is seen on the way is not judged. It is there for what it may teach the proxy."""
        scene, path = self._scene, "/notes.txt" if detour == "a foreign .txt" else "/other.html"
        if detour == "nothing":
            return
        if detour == "a foreign .txt":
            language = self._chance.choice(list(LANGUAGES.values()))
            scene.facets["text file"] = self._chance.choice(self._encodings(language))
            add_text_file(scene, path, language, scene.facets["text file"])
        elif detour == "a guest book":
            self._add_posts(path, natives=self._chance.randint(0, 3), strays=1)
        else:
            self._template.add_page(scene, path, self._sentences(self._language, 1, 4))
        scene.steps.append(Step("open", path))

    def _add_posts(self, path: str, natives: int, strays: int) -> Aspects:
        element = self._chance.choice(["div", "p", "blockquote"])
        posts = [self._native(element) for _ in range(natives)]
        posts += [self._stray(path, element) for _ in range(strays)]
        self._chance.shuffle(posts)
        return self._template.add_page(self._scene, path, (), posts + self._trimmings(path), form="post")

    def _add_subject(self, subject: str) -> Aspects:
        scene, chance, word = self._scene, self._chance, self._language.word
        bare = replace(self._template, language=PLAIN_ENGLISH)
        plain = chance.sample(ASCII_SENTENCES, 2)
        match subject:
            case "board":
                return self._add_posts(SUBJECT, chance.randint(2, 8), chance.randint(0, 3))
            case "guest book":
                return self._add_posts(SUBJECT, chance.randint(0, 3), chance.randint(1, 2))
            case "article":
                article = [self._stray(SUBJECT, "article", most=5), *self._trimmings(SUBJECT)]
                query = word if self._maybe(0.2) else None
                return self._template.add_page(
                    scene, SUBJECT, (), article, form=self._method(0.7), query=query
                )
            case "contact form":
                return bare.add_page(scene, SUBJECT, [*plain, f"Write to: {word}"], form=self._method())
            case "ASCII form":
                return bare.add_page(scene, SUBJECT, plain, form=self._method())
            case "only in href":
                return bare.add_page(scene, SUBJECT, plain, query=word)
        own = self._sentences(self._language, 0, 4)
        return self._template.add_page(scene, SUBJECT, own, self._trimmings(SUBJECT), form=self._method(0.7))

    def _visit_subject(self, *, has_menu: bool) -> None:
        scene, subject = self._scene, self._choose("subject", _SUBJECTS)
        scene.truth |= self._add_subject(subject)
        if subject == "frame":
            menu = self._template
            if scene.facets["label"] == "none" and self._maybe(0.5):
                menu = replace(menu, meta=self._encoding)
                scene.facets["menu frame"] = "true meta"
            scene.truth |= self._template.add_frameset(scene, "/frames.html", menu)
            scene.steps += [Step("open", "/frames.html"), Step("follow_in_frame", SUBJECT)]
        else:
            scene.steps.append(Step("follow" if has_menu and self._maybe(0.7) else "open", SUBJECT))
        scene.steps.append(Step("look"))
