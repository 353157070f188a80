"""Text that is harmless in a UTF-8 or ASCII page must stay harmless under our label."""

import html

import pytest
from bs4 import BeautifulSoup
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proxy.kit import CHINESE, JAPANESE, reply
from unbake._encodings.decoders import decode_as
from unbake._response.markup_safety import stays_inert
from unbake._web import media_types

JIS = JAPANESE.encode("iso2022_jp").decode()
HZ = CHINESE.encode("hz").decode()


def live_parts(text):
    tags = BeautifulSoup(text, "html.parser").find_all()
    return {tag.name for tag in tags} | {name for tag in tags for name in tag.attrs if name.startswith("on")}


def as_shown(response):
    charset = media_types.parse(response.headers["content-type"]).charset
    return decode_as(response.raw_content, charset or "UTF-8")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"<p>{JIS}<\x1b(Bb>x</p>", "ISO-2022-JP"),
        (f'<p>{JIS}<img alt="\x1b$B"><b>\x1b(B"onclick=f() </b>', "ISO-2022-JP"),
        (f'<p>{JIS}<script>a = "\x1b(J\\"; f()//"</script>', "ISO-2022-JP"),
        (f"<p>{JIS}<!-- --\x1b(B><b>x</b> -->", "ISO-2022-JP"),
        (f"<p>{HZ}<~{{~}}b>x</p>", "HZ-GB-2312"),
        (f"<p>{HZ}<~\nb>x</p>", "HZ-GB-2312"),
        ('<p>学<script>a = "学\\"; f()//"</script>', "GBK"),
        ("<html><p>" + "<b>x</b> ".encode("utf-16-le").decode()[1:], "UTF-16BE"),
    ],
)
def test_readings_that_add_markup_are_refused(hooks, text, encoding):
    assert not stays_inert(text.encode(), encoding)
    hooks.configure(unbake_mode="repair")
    assert as_shown(hooks.respond(reply(text.encode())).response) == text


def test_real_japanese_passes_though_its_bytes_look_like_markup():
    text = '<p>実は、写真が少しあります。</p><a title="あ、次" href=a onclick="f()">自由</a>'
    assert stays_inert(text.encode("iso2022_jp"), "ISO-2022-JP")


def test_a_page_joined_from_parts_is_labelled(hooks):
    flow = hooks.respond(reply(f"<p>{JIS}{JIS}</p>".encode()))
    assert flow.response.headers["content-type"] == "text/html; charset=ISO-2022-JP"


comments = st.lists(
    st.sampled_from(
        [
            JIS,
            JIS,
            HZ,
            HZ,
            *[
                "\x1b$B",
                "\x1b(B",
                "\x1b(J",
                "~{",
                "~}",
                "\x0e",
                "\x0f",
                "\x1b$)C",
                "\x00",
                "学",
                "学习",
                "\\",
                "a",
            ],
            "~\n",
        ]
    )
    | st.sampled_from(
        ["<", ">", '"', " ", "b>", "script>", " onclick=f() ", "<i>".encode("utf-16-le").decode()]
    ),
    max_size=8,
).map("".join)


@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(comments, comments, comments, st.sampled_from(["text/html", "text/html; charset=UTF-8"]))
def test_a_users_text_never_becomes_markup(hooks, first, second, third, content_type):
    hooks.configure(unbake_mode="repair", unbake_min_confidence="0")
    # The least that a site can do: keep quotes out of attributes, and tags out of text.
    in_attribute = first.replace('"', "&quot;")
    in_text = second.replace("<b", "&lt;b").replace("<s", "&lt;s").replace("<a", "&lt;a")
    text = f'<html><p><img alt="{in_attribute}"><u>{in_text}</u><p title="{html.escape(third)}">end</p>'
    shown = as_shown(hooks.respond(reply(text.encode(), content_type)).response)
    assert live_parts(shown) <= live_parts(text)
