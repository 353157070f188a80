"""The bound on the console's flows."""

import time

from mitmproxy.addons.view import View
from mitmproxy.test import tflow

from harness.rig import Reply
from proxy.kit import RUSSIAN, page
from unbake_proxy._launchers.flow_list import FlowList


def test_the_oldest_flows_go_but_for_those_in_use(hooks):
    view, flow_list = View(), FlowList()
    hooks.context.master.addons.add(view)
    flows = [tflow.tflow(resp=True, live=False) for _ in range(12)]
    for flow in flows:
        flow.response.raw_content, flow.timestamp_created = bytes(300_000), time.time() + 1
    focused, marked, streaming, from_a_file = flows[:4]
    marked.marked, streaming.live, from_a_file.timestamp_created = ":default:", True, 0
    view.add(flows)
    view.focus.flow = focused

    flow_list.trim(0)
    assert view.resolve("@all") == flows
    flow_list.trim(1)
    assert view.resolve("@all") == flows[:4] + flows[-3:]
    assert not streaming.error


def test_any_mark_of_the_users_spares_a_flow_and_ours_do_not(hooks):
    view, flow_list = View(), FlowList()
    hooks.context.master.addons.add(view)
    changed, marked_anew = (hooks.respond(Reply(page(RUSSIAN, "koi8-r"))) for _ in range(2))
    assert changed.marked
    red, with_our_sign, focused = (tflow.tflow(resp=True) for _ in range(3))
    marked_anew.marked, red.marked, with_our_sign.marked = ":star:", ":red_circle:", changed.marked
    flows = [changed, marked_anew, red, with_our_sign, focused]
    for flow in flows:
        flow.response.raw_content, flow.timestamp_created = bytes(1_000_000), time.time() + 1
        flow.live = False
    view.add(flows)
    view.focus.flow = focused

    flow_list.trim(1)
    assert view.resolve("@all") == flows[1:]
