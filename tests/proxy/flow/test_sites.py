"""A site's pages are evidence about each other. These run with the default options."""

import pytest

from proxy.kit import JAPANESE, POLISH, RUSSIAN, page, reply
from unbake_proxy._log import actions

BROWSER = {"User_Agent": "Mozilla/5.0 Chrome/156", "Accept": "text/html", "Upgrade_Insecure_Requests": "1"}
FORM = '<form action="/post"><input name="name"><input type="submit" value="Send"></form>'
GERMAN = ("Die Fähre fährt im Frühjahr täglich.", "Für Gäste öffnen wir die Küche später.")
QUOTES = ["The keeper said “we don’t mind the fog”, and that’s that."] * 2


def site_page(codec, title, *parts, form=FORM, head=""):
    """Text is written in `codec`, as the template is. Bytes are pasted in as they are."""
    top = f'<html><head>{head}<title>{title}</title></head><body><a href="/">Home</a> <a href="/n">News</a>'
    texts = (part if isinstance(part, bytes) else part.encode(codec) for part in parts)
    return top.encode(codec) + b"".join(b"<p>%b</p>" % text for text in texts) + form.encode()


@pytest.fixture
def visit(hooks, host):
    """Returns the label that the proxy gives, or None if it leaves the response alone."""

    def label_given(path, body, label=None, media_type="text/html"):
        sent = f"{media_type}; charset={label}" if label else media_type
        flow = hooks.respond(reply(body, sent), host=host, path=path, **BROWSER)
        got = flow.response.headers["content-type"]
        return None if got == sent else got.partition("charset=")[2]

    return label_given


@pytest.mark.parametrize("home", ["Welcome aboard", "Café Zoë, Señor Müller’s crème brûlée"])
@pytest.mark.parametrize("entries", [1, 12])
@pytest.mark.parametrize("codec", ["utf-8", "cp1251"])
def test_foreign_entries_do_not_relabel_a_guest_book(visit, home, entries, codec):
    visit("/", site_page("cp1252", "Harbour", home), "ISO-8859-1")
    book = site_page("cp1252", "Guest book", "Nice site!", *[RUSSIAN.encode(codec)] * entries)
    assert visit("/book", book, "ISO-8859-1") is None
    assert visit("/order", site_page("ascii", "Order"), "ISO-8859-1") is None


@pytest.mark.parametrize("home", ["Welcome aboard", "Welcome – it’s open"])
@pytest.mark.parametrize("title", ["The lighthouse", "The keeper’s “light”"])
def test_pasted_quotes_cost_less_than_a_broken_form(visit, home, title):
    visit("/", site_page("utf-8", "Harbour", home), "utf-8")
    assert visit("/a", site_page("cp1252", title, *QUOTES), "utf-8") is None
    assert visit("/b", site_page("cp1252", title, *QUOTES, form=""), "utf-8") == "windows-1252"


def test_a_label_that_the_site_bears_out_yields_to_a_page_that_is_mostly_unreadable(visit):
    visit("/", site_page("utf-8", "Гавань", RUSSIAN), "utf-8")
    assert visit("/de", site_page("cp1252", "Fähre über die Förde", *GERMAN), "utf-8") is None
    assert visit("/old", site_page("cp1251", "Старые новости", RUSSIAN), "utf-8") == "windows-1251"


def test_a_text_file_or_one_entry_teaches_a_site_nothing(visit):
    assert visit("/notes.txt", RUSSIAN.encode("koi8-r"), media_type="text/plain") == "KOI8-R"
    assert visit("/book", site_page("ascii", "Book", "Thanks!", RUSSIAN.encode("cp1251"))) is None
    assert visit("/order", site_page("ascii", "Order")) is None


def test_a_text_file_does_not_undo_what_the_pages_have_shown(visit):
    visit("/", site_page("cp1251", "Гавань и паром", RUSSIAN))
    visit("/readme.txt", RUSSIAN.encode("cp866"), media_type="text/plain")
    assert visit("/order", site_page("ascii", "Order")) == "windows-1251"


@pytest.mark.parametrize("posts", [1, 30])
def test_a_board_gets_the_encoding_of_its_template(visit, posts):
    assert visit("/", site_page("cp932", "山歩きの記録", JAPANESE), "utf-8") == "Shift_JIS"
    board = site_page("cp932", "みんなの掲示板", JAPANESE, *[JAPANESE.encode()] * posts)
    assert visit("/bbs", board, "utf-8") == "Shift_JIS"


def test_a_page_that_cannot_speak_follows_the_record_of_a_false_label(visit):
    contact = site_page("utf-8", "Contact", "René, Zoë, Hélène", head='<meta charset="utf-8">')
    assert visit("/contact", contact, "ISO-8859-1") == "UTF-8"  # by its meta tag alone
    assert visit("/order", site_page("ascii", "Order"), "ISO-8859-1") is None
    assert visit("/", site_page("utf-8", "Fähre", *GERMAN), "ISO-8859-1") == "UTF-8"
    assert visit("/order", site_page("ascii", "Order"), "ISO-8859-1") == "UTF-8"
    assert visit("/other", site_page("ascii", "Order"), "windows-1250") is None


def test_a_true_meta_tag_decides_where_only_links_have_text(visit):
    links = '<meta charset="iso-8859-2"><a href="/find?q=książki">Books</a>'.encode("iso8859-2")
    assert visit("/links", links, "utf-8") == "ISO-8859-2"


def test_a_frame_is_labelled_although_its_referer_has_the_same_encoding(hooks, host):
    menu = page(POLISH, "iso8859-2", '<meta charset="iso-8859-2">')
    hooks.respond(reply(menu), host=host, path="/menu", Host=host)
    asked = {"Sec_Fetch_Dest": "frame", "Sec_Fetch_Site": "same-origin", "Referer": f"http://{host}/menu"}
    flow = hooks.respond(reply(page(POLISH, "iso8859-2")), host=host, path="/text", Host=host, **asked)
    assert flow.response.headers["content-type"] == "text/html; charset=ISO-8859-2"


def test_a_page_adds_to_the_record_once(hooks, host, visit):
    for _ in range(5):
        visit("/", site_page("cp1251", "Гавань и паром", RUSSIAN))
    assert hooks.addon.site_log.history(f"{host}:80").record.counts == {"windows-1251": 1}


def test_no_result_depends_on_how_much_of_a_site_was_seen(hooks, host, visit):
    for number in range(40):
        visit(f"/{number}", page(RUSSIAN, "utf-8"), "utf-8")
    for media_type in ("text/javascript", "application/json"):
        sent = reply(f'["{RUSSIAN}"]'.encode("cp1251"), media_type)
        assert "windows-1251" in hooks.respond(sent, host=host).response.headers["content-type"]
    twice = reply(page(POLISH.encode().decode("latin-1"), "utf-8"), "text/html; charset=utf-8")
    assert hooks.respond(twice, host=host).metadata["unbake"]["flag"] == "mendable"


def test_the_record_outlasts_a_restart_a_new_setting_and_forgetting_another_site(hooks, visit, tmp_path):
    hooks.configure(unbake_db=str(tmp_path / "db"))
    visit("/", site_page("cp1251", "Гавань и паром", RUSSIAN))
    visit("/new", site_page("ascii", "New"), "utf-8")
    visit("/de", site_page("utf-8", "Fähre", *GERMAN), "ISO-8859-1")
    hooks.respond(reply(page(RUSSIAN, "koi8-r")), host="other.test")

    def labels():
        return [visit("/order", site_page("ascii", "Order"), label) for label in (None, "ISO-8859-1")]

    assert labels() == [None, "UTF-8"]
    with hooks.addon.site_log.synced() as store:
        actions.forget(store, "other.test")
    hooks.configure(unbake_min_confidence="0.4")
    assert labels() == [None, "UTF-8"]
    for db in ("off", str(tmp_path / "db")):
        hooks.configure(unbake_db=db)
    assert labels() == [None, "UTF-8"]


@pytest.mark.parametrize(
    ("code", "label"),
    [
        (f's.split(/[/*]/); alert("{RUSSIAN}")', "windows-1251"),
        (f'a = b / 2; alert("{RUSSIAN}") / 3', "windows-1251"),
        (f"q=/'/g; // {RUSSIAN}", None),
        (f'return /\\/"/.test(s) /* {RUSSIAN} */', None),
    ],
)
def test_a_regular_expression_starts_no_comment_and_no_string(hooks, code, label):
    flow = hooks.respond(reply(code.encode("cp1251"), "text/javascript"))
    assert (flow.response.headers["content-type"].partition("charset=")[2] or None) == label
