"""The variables and files that make a command use the run's proxy and trust its authority."""

import base64
import contextlib
import os
import re
import ssl
import struct
import sys
from pathlib import Path
from urllib.parse import quote

import certifi

from unbake_proxy._launchers.browse import chromium, firefox
from unbake_proxy._launchers.session import RunningProxy

_PROXY_VARIABLES = "http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY"
# Each names a file of trusted authorities: for OpenSSL and Go, curl, requests, Node, Deno and git.
_CA_VARIABLES = "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS DENO_CERT GIT_SSL_CAINFO"


def trusted_authorities() -> bytes:
    """What the command would trust without us. The proxy checks servers against the same."""
    files = {ssl.get_default_verify_paths().cafile or certifi.where()}
    files.update(os.environ.get(name, "") for name in _CA_VARIABLES.split())
    parts = [file.read_bytes() for file in map(Path, files) if file.is_file()]
    if sys.platform == "win32":  # The system's own store is no file.
        parts += (
            ssl.DER_cert_to_PEM_cert(der).encode() for der in ssl.create_default_context().get_ca_certs(True)
        )
    return b"\n".join(parts)


def variables(proxy: RunningProxy, login: str | None, roots: Path) -> dict[str, str]:
    """`login` is the proxy's USER:PASSWORD. The files go beside `roots`, the usual authorities."""
    bundle, wgetrc, home = (roots.with_name(name) for name in ("bundle.pem", "wgetrc", "browser"))
    # A bypassed site shows its own certificate, so the usual authorities must stay.
    bundle.write_bytes(proxy.authority.read_bytes() + roots.read_bytes())
    # wget with GnuTLS takes an authority only from its settings file.
    own = Path(os.environ.get("WGETRC") or Path.home() / ".wgetrc")
    wgetrc.write_bytes((own.read_bytes() if own.is_file() else b"") + b"\nca_certificate = " + bytes(bundle))
    # Chromium takes one from its profile or, on Linux, from a store like Firefox's in its home folder.
    (store := home / ".pki/nssdb").mkdir(parents=True)
    chromium.trust(home / "Default/Preferences", proxy.authority)
    with contextlib.suppress(ValueError):  # A machine without NSS has no Chromium that would read the store.
        firefox.trust(Path(sys.executable), store, proxy.authority)
    url = f"http://{quote(login, ':') + '@' if login else ''}127.0.0.1:{proxy.port}"
    return {
        **dict.fromkeys(_PROXY_VARIABLES.split(), url),
        **dict.fromkeys(_CA_VARIABLES.split(), str(bundle)),
        "WGETRC": str(wgetrc),
        "NODE_USE_ENV_PROXY": "1",
        "JAVA_TOOL_OPTIONS": f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} {_java_options(proxy.port, bundle)}",
        "UNBAKE_BROWSER_HOME": str(home),
    }


def _java_options(port: int, bundle: Path) -> str:
    """Java reads no PEM, so we write a JKS file. It needs no checksum, since it has no password."""
    certificates = re.findall(rb"BEGIN CERTIFICATE-----([^-]+)", bundle.read_bytes())
    with (store := bundle.with_suffix(".jks")).open("wb") as file:
        file.write(struct.pack(">III", 0xFEEDFEED, 2, len(certificates)))  # magic, version, count
        # An entry is its kind, alias, date, format and certificate.
        for number, der in enumerate(map(base64.b64decode, certificates)):
            file.write(struct.pack(">IH8sQH5sI", 2, 8, b"%08d" % number, 0, 5, b"X.509", len(der)) + der)
    return (
        f"-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} -Dhttp.nonProxyHosts="
        f' -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} -Djavax.net.ssl.trustStore="{store}"'
        " -Djavax.net.ssl.trustStoreType=JKS -Djavax.net.ssl.trustStorePassword="
    )
