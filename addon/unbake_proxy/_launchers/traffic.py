"""Accepts the malformed responses of old devices safely, and keeps no WebSocket or TCP messages."""

from mitmproxy import http, tcp
from mitmproxy.net.http.validate import validate_headers


class Traffic:
    """An addon that replaces mitmproxy's validate_inbound_headers, which a session turns off."""

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if not _is_well_formed(flow.request) and flow.killable:  # No browser sends such a request.
            flow.kill()  # type: ignore[no-untyped-call]

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        response = flow.response
        if response is None or response.is_http2 or response.status_code == 101 or _is_well_formed(response):
            return
        if "transfer-encoding" in response.headers:
            response.headers.pop("content-length", None)  # RFC 9112, section 6.3
        # The browser may see the body end elsewhere than we do. The rest must not pass for its next response.
        response.headers.pop("proxy-connection", None)
        response.headers.pop("connection", None)
        response.headers.insert(0, "Connection", "close")

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        if flow.websocket:
            del flow.websocket.messages[:-1]

    def tcp_message(self, flow: tcp.TCPFlow) -> None:
        del flow.messages[:-1]


def _is_well_formed(message: http.Message) -> bool:
    try:
        validate_headers(message)
    except ValueError:
        return False
    return True
