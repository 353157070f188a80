"""Replaces a bare 502 with a page that says why the proxy refused a server, and what the user can do."""

import re
import shlex

import jinja2
from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake_proxy._connections.bypass import site_at
from unbake_proxy._connections.trust import certified_site
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._mitmproxy_internals import replace_error_page
from unbake_proxy._options import DASHBOARD_HOST

# A pattern for mitmproxy's message, the template's kind of advice, and the cause. The first match wins.
_CAUSES = (
    ("^Certificate verify failed", "certificate", "has a certificate that cannot be checked"),
    ("cannot agree on a TLS|^OpenSSL Error|^connection closed$", "tls", "uses TLS that the proxy refuses"),
    ("^Received invalid header name.* from server", "strict", "sent a header with an illegal name"),
    ("^Received message with both.* from server", "strict", "sent a Content-Length beside chunked data"),
    ("^Received .* from server, refusing", "strict", "sent headers that contradict each other"),
    ("^Cannot parse HTTP response: Invalid header line", "unreadable", "sent a header line with no colon"),
    ("^Cannot parse HTTP response: (?i:.*content-length.*,)", "unreadable", "repeated its Content-Length"),
    ("^Cannot parse HTTP response|^unexpected server response", "unreadable", "sent malformed HTTP"),
)
_MAX_MESSAGE = 500  # characters; a message may quote all that the server sent
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("unbake_proxy", "_connections"), autoescape=True, trim_blocks=True
)
_PAGES.filters["shell"] = shlex.quote


def explain(flow: http.HTTPFlow, site_log: SiteLog, dashboard_url: str | None) -> None:
    """From the `error` hook: prepare our page, if this is an error that we can explain."""
    message = flow.error.msg if flow.error else ""
    shown = message[:_MAX_MESSAGE]
    kind, cause = next((row[1:] for row in _CAUSES if re.search(row[0], shown)), (None, None))
    if not kind or not flow.live:
        return
    request = flow.request
    is_https = request.scheme == "https"
    if is_https and flow.server_conn.address:
        site = certified_site(flow.server_conn, flow.client_conn)
    else:
        site = site_at(request.pretty_host, request.port)
    if isinstance(flow.client_conn.proxy_mode, ReverseMode) and dashboard_url == f"http://{DASHBOARD_HOST}/":
        dashboard_url = None  # That name works only through a forward proxy.
    page = _PAGES.get_template("error_page.html").render(
        kind=kind,
        cause=cause,
        site=site,
        is_https=is_https,
        refusal=site_log.refused.get(site),
        has_changed=site in site_log.trusted,
        has_old_tls=site in site_log.old_tls,
        dashboard_url=dashboard_url,
        plain_url=f"http://{site.removesuffix(':443')}/" if site.endswith(":443") else None,
        message=shown,
    )
    replace_error_page(message, page.encode(errors="replace"))
