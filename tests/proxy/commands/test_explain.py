"""`:unbake.explain` on bodies with a content coding."""

import gzip

import pytest

from harness.rig import Reply
from proxy.kit import RUSSIAN, page

PACKED = gzip.compress(page(RUSSIAN, "koi8-r"), mtime=0)


def explained(hooks, *headers):
    flow = hooks.respond(Reply(PACKED, [("Content-Type", "text/html"), *headers]))
    return hooks.context.master.commands.call("unbake.explain", flow)


@pytest.mark.parametrize("coding", ["dcb", "gzip, compress", ", ".join(["gzip"] * 5)])
def test_a_coding_that_we_cannot_undo_is_not_taken_for_binary_data(hooks, coding):
    assert explained(hooks, ("Content-Encoding", coding)).endswith("cannot be inflated.")


@pytest.mark.parametrize("disposition", ["inline", "attachment"])
def test_a_known_coding_is_undone_even_on_a_download(hooks, disposition):
    assert RUSSIAN[:20] in explained(
        hooks, ("Content-Encoding", "gzip"), ("Content-Disposition", disposition)
    )


def test_binary_data_is_called_so(hooks):
    assert explained(hooks).endswith("This response is not text.")
