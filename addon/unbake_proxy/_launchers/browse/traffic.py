"""What `browse` does to traffic besides unbake's own work: it bears with old devices, and keeps nothing."""

from mitmproxy import http, tcp
from mitmproxy.net.http.validate import validate_headers

from unbake_proxy._options import DASHBOARD_HOST

# A longer upload is passed on as it comes. Forms are far shorter, and other scripts may want to read them.
_MAX_BUFFERED_UPLOAD_BYTES = 1024 * 1024


class Traffic:
    """Stands in for mitmproxy's validate_inbound_headers, which `browse` turns off."""

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        if not _is_well_formed(request):  # No browser sends such a request.
            if flow.killable:
                flow.kill()  # type: ignore[no-untyped-call]
        elif int(request.headers.get("content-length", 0)) > _MAX_BUFFERED_UPLOAD_BYTES:
            request.stream = request.host.lower() != DASHBOARD_HOST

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
