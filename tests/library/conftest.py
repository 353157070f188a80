import io
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from library.support import PAGES, Result, sample
from unbake._cli import main


class Origin(ThreadingHTTPServer):
    """Serves the sample pages undeclared, and whatever a test adds."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.requested = []
        for page in PAGES:
            self.add(f"/{page['file']}", sample(page["file"]))

    def add(self, path, body, content_type="text/html", status=200, **headers):
        """`body` is bytes, or a function that yields chunks."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.routes[path] = (status, {"Content-Type": content_type, **headers}, body)
        return self.url + path


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requested.append(self.path)
        status, headers, body = self.server.routes.get(self.path.partition("?")[0], (404, {}, b""))
        self.send_response(status)
        framing = {"Transfer-Encoding": "chunked"} if callable(body) else {"Content-Length": len(body)}
        for name, value in {**headers, **framing}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if callable(body):
            for chunk in body():
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            body = b"0\r\n\r\n"
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def origin():
    with Origin() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def command(capsysbinary, monkeypatch, tmp_path, tmp_path_factory):
    """Runs `unbake` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    home = tmp_path_factory.mktemp("home")  # for the backups
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_DATA_HOME", str(home))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsysbinary.readouterr()
        return Result(code, out, err.decode())

    return run
