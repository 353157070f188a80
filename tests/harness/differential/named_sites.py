"""Named scenes in which a page must be judged by its site. Each starts at the site's home page."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from tests.harness.differential.pages import ASCII_SENTENCES, LANGUAGES, encode, script_saying, tidy
from tests.harness.differential.scene import Aspects, Response, Scene, Step
from tests.harness.differential.templates import QUOTED_SENTENCES, SUBJECT, Pasted, Template, add_text_file

_RUSSIAN, _JAPANESE, _POLISH = LANGUAGES["russian"], LANGUAGES["japanese"], LANGUAGES["polish"]
_ENGLISH_HOMES = {"ascii-home": ASCII_SENTENCES, "accented-home": LANGUAGES["english"].sentences}
_ENTRY = tidy(*_RUSSIAN.sentences[:3])


def _enter(scene: Scene, template: Template, home: Sequence[str], typed: str = "Müller") -> None:
    scene.typed = typed
    template.add_page(scene, "/", home)
    scene.steps.append(Step("open", "/"))


def _go_to_subject(scene: Scene, truth: Aspects, action: str = "follow") -> None:
    scene.truth |= truth
    scene.steps += [Step(action, SUBJECT), Step("look")]


def _add_guest_book(scene: Scene, template: Template, path: str, encoding: str) -> Aspects:
    entries = [Pasted(text, template.encoding) for text in ASCII_SENTENCES[:2]]
    return template.add_page(scene, path, ["Guest book"], [*entries, Pasted(_ENTRY, encoding)], form="post")


def _russian_entry(home: Sequence[str], encoding: str, scene: Scene) -> None:
    template = Template("windows-1252", header="ISO-8859-1")
    _enter(scene, template, home)
    _go_to_subject(scene, _add_guest_book(scene, template, SUBJECT, encoding))


def _pasted_quotes(home: Sequence[str], scene: Scene) -> None:
    template = Template("UTF-8", header="UTF-8")
    _enter(scene, template, home)
    article = [Pasted(text, "windows-1252", "p") for text in QUOTED_SENTENCES]
    _go_to_subject(scene, template.add_page(scene, SUBJECT, pasted=article, form="get"))


def _form_after_foreign_text(home: Sequence[str], path: str, scene: Scene, *, restarts: bool) -> None:
    template = Template("windows-1252")
    _enter(scene, template, home)
    if path.endswith(".txt"):
        add_text_file(scene, path, _RUSSIAN, "KOI8-R")
    else:
        _add_guest_book(scene, template, path, "windows-1251")
    scene.steps.append(Step("open", path))
    if restarts:
        scene.before_restart, scene.steps = scene.steps, []
    _go_to_subject(scene, template.add_page(scene, SUBJECT, ["Order"], form="post"), "open")


def _board_with_a_utf8_post(scene: Scene) -> None:
    template = Template("Shift_JIS", _JAPANESE, header="UTF-8")
    _enter(scene, template, _JAPANESE.sentences, _JAPANESE.word)
    posts = [Pasted(text, "Shift_JIS") for text in _JAPANESE.sentences]
    posts.insert(2, Pasted(tidy(*_JAPANESE.sentences[:4]), "UTF-8"))
    _go_to_subject(scene, template.add_page(scene, SUBJECT, pasted=posts, form="post"))


def _form_under_a_false_header(home: Sequence[str], text: str, meta: str | None, scene: Scene) -> None:
    template = Template("UTF-8", header="ISO-8859-1", meta=meta)
    _enter(scene, template, home)
    _go_to_subject(scene, template.add_page(scene, SUBJECT, [text], form="post"))


def _only_in_href(home: Sequence[str], scene: Scene) -> None:
    template = Template("ISO-8859-2", header="UTF-8", meta="ISO-8859-2")
    _enter(scene, template, home)
    _go_to_subject(scene, template.add_page(scene, SUBJECT, ["Index"], query=_POLISH.word))


def _form_after_a_dos_readme(scene: Scene) -> None:
    _enter(scene, Template("windows-1251", _RUSSIAN), _RUSSIAN.sentences, _RUSSIAN.word)
    add_text_file(scene, "/readme.txt", _RUSSIAN, "IBM866")
    scene.steps.append(Step("open", "/readme.txt"))
    _go_to_subject(scene, Template("windows-1251").add_page(scene, SUBJECT, ["Order"], form="post"), "open")


def _frame_from_a_menu(encoding: str, scene: Scene, *, frameset_meta: str | None = None) -> None:
    """The home page is an ASCII frameset, so the frame inherits nothing of use."""
    scene.typed = _RUSSIAN.word
    template = Template(encoding, _RUSSIAN)
    frameset = Template(encoding, meta=frameset_meta)
    scene.truth |= frameset.add_frameset(scene, "/", replace(template, meta=encoding))
    scene.steps.append(Step("open", "/"))
    truth = template.add_page(scene, SUBJECT, _RUSSIAN.sentences, form="post")
    _go_to_subject(scene, truth, "follow_in_frame")


def _script(code: bytes, said: str, scene: Scene, *, pages_before: int = 0) -> None:
    template = Template("UTF-8", LANGUAGES["german"], header="UTF-8")
    _enter(scene, template, template.language.sentences)
    for number in range(pages_before):
        template.add_page(scene, f"/{number}.html", [f"Seite {number}", *template.language.sentences])
        scene.steps.append(Step("know", f"/{number}.html"))
    truth = template.add_page(scene, SUBJECT)
    page = scene.files[SUBJECT]
    with_script = page.body.replace(b"</head>", b'<script src="/old.js"></script></head>')
    scene.files[SUBJECT] = replace(page, body=with_script)
    scene.files["/old.js"] = Response(code, "application/x-javascript")
    _go_to_subject(scene, truth | {f"script {SUBJECT}": said})


def _on_an_english_site(home: Sequence[str]) -> dict[str, Callable[[Scene], None]]:
    contact = "Write to Zoë Müller at the Café Hélios."
    return {
        "russian-entry-in-utf-8": partial(_russian_entry, home, "UTF-8"),
        "russian-entry-in-windows-1251": partial(_russian_entry, home, "windows-1251"),
        "pasted-quotes": partial(_pasted_quotes, home),
        **{
            f"form-after-{name}{'-and-restart' * restarts}": partial(
                _form_after_foreign_text, home, path, restarts=restarts
            )
            for name, path in (("koi8-r-text", "/notes.txt"), ("foreign-entry", "/book.html"))
            for restarts in (False, True)
        },
        "false-header-four-accents": partial(_form_under_a_false_header, home, contact, "UTF-8"),
    }


_LEGACY_CODE = encode(script_saying(_ENTRY), "windows-1251")
_LEGACY_COMMENT = encode(f"var quote = /'/g; // {_ENTRY}\n", "windows-1251")
SITE_WRITERS: dict[str, Callable[[Scene], None]] = {
    **{
        f"{name}-{home_name}": write
        for home_name, home in _ENGLISH_HOMES.items()
        for name, write in _on_an_english_site(home).items()
    },
    "board-with-utf-8-post": _board_with_a_utf8_post,
    "false-header-ascii-form": partial(
        _form_under_a_false_header, LANGUAGES["french"].sentences, "Order", None
    ),
    "only-in-href-polish-home": partial(_only_in_href, _POLISH.sentences),
    "only-in-href-ascii-home": partial(_only_in_href, ASCII_SENTENCES),
    "form-after-dos-readme": _form_after_a_dos_readme,
    "frame-from-menu-windows-1251": partial(_frame_from_a_menu, "windows-1251"),
    "frame-from-menu-utf-8": partial(_frame_from_a_menu, "UTF-8"),
    "frame-from-menu-latin-1-frameset": partial(
        _frame_from_a_menu, "windows-1251", frameset_meta="ISO-8859-1"
    ),
    "legacy-script-after-20-pages": partial(_script, _LEGACY_CODE, _ENTRY, pages_before=20),
    "regex-like-a-comment": partial(_script, b'"a/b".split(/[/*]/); ' + _LEGACY_CODE, _ENTRY),
    "regex-like-a-string": partial(_script, _LEGACY_COMMENT + script_saying("Menü").encode(), "Menü"),
}
