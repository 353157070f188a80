"""Exceptions that the user has made for one site: a certificate that fails the check, or old TLS."""

import operator
import time
from weakref import WeakKeyDictionary

from cryptography import x509
from mitmproxy import connection, ctx, http, tls
from mitmproxy.flow import Error
from mitmproxy.net.tls import Version
from mitmproxy.proxy.layers.quic import QuicTlsData
from OpenSSL import SSL, crypto

from unbake_proxy._connections.bypass import site_at
from unbake_proxy._log.site_log import Refusal, SiteLog
from unbake_proxy._mitmproxy_internals import close_client, set_up_server_quic, set_up_server_tls
from unbake_proxy._options import Current

# Sites whose refused certificate the dashboard can still offer to trust.
_MAX_REFUSALS = 100
_MAX_NAME = 200  # characters kept of a subject or an issuer
_NEW_SECONDS = 1.0  # A connection this new is about to get its error page, and should not be cut.
# By OpenSSL's X509_V_ERR_* number.
_REASONS = {
    9: "it is not valid yet",
    10: "it has expired",
    18: "it is self-signed",
    19: "its issuer is not a known authority",
    20: "its issuer is not a known authority",
    21: "its issuer is not a known authority",
    62: "it is for another name",
    64: "it is for another address",
    66: "its key is too weak",
    67: "its issuer's key is too weak",
    68: "its signature is too weak",
}
_OLD_TLS = {
    "min_version": Version.UNBOUNDED,
    "max_version": Version.TLS1_2,  # Some old servers hang up on the long hello of TLS 1.3.
    # Not the ciphers without a certificate or without encryption.
    "cipher_list": ("ALL", "!aNULL", "!eNULL", "@SECLEVEL=0"),
    "legacy_server_connect": True,  # for servers from before secure renegotiation (RFC 5746)
}


def certified_site(server: connection.Server, client: connection.Client) -> str:
    """The site that mitmproxy checks a server's certificate against."""
    assert server.address
    return site_at(server.sni or client.sni or server.address[0], server.address[1])


class Trust:
    """An addon that keeps mitmproxy's TLS settings and its check, but for each site's exceptions."""

    def __init__(self, current: Current) -> None:
        self._current = current
        # For each client, the sites that it has reached over TLS, and their exceptions at the handshake.
        self._reached: WeakKeyDictionary[connection.Client, dict[str, set[str]]] = WeakKeyDictionary()

    def tls_start_server(self, start: tls.TlsData) -> None:
        if start.ssl_conn is not None:  # Another addon has made the connection.
            return
        site, site_log = self._note(start), self._current.site_log
        to_server = set_up_server_tls(start, **(_OLD_TLS if site in site_log.old_tls else {}))

        def verify(link: SSL.Connection, at_fault: crypto.X509, error: int, depth: int, ok: int) -> bool:
            if ok:
                return True
            chain = [at_fault] if depth == 0 else link.get_peer_cert_chain()
            reason = _REASONS.get(error, f"it fails OpenSSL's check number {error}")
            return bool(chain and _is_trusted(site_log, site, chain[0], reason))

        if not ctx.options.ssl_insecure:
            to_server.set_verify(SSL.VERIFY_PEER, verify)

    def quic_start_server(self, start: QuicTlsData) -> None:
        site, site_log = self._note(start), self._current.site_log

        def accepts(certificate: x509.Certificate, cause: str) -> bool:
            reason = f"it fails the check ({cause[:_MAX_NAME]})"
            return _is_trusted(site_log, site, crypto.X509.from_cryptography(certificate), reason)

        if start.settings is None:
            set_up_server_quic(start, accepts)

    def tls_failed_server(self, failure: tls.TlsData) -> None:
        """Use HTTP/1.1 for the error page. HTTP/2 would stay open, and a reload after `trust` would fail."""
        client = failure.context.client
        if self._current.settings.mode != "observe" and not client.tls_established:
            client.alpn = b"http/1.1" if b"http/1.1" in client.alpn_offers else client.alpn

    def tls_start_client(self, start: tls.TlsData) -> None:
        """A trusted printer may list a bank's name, which mitmproxy would copy into its own certificate."""
        server = start.context.server
        if server.address and certified_site(server, start.context.client) in self._current.site_log.trusted:
            server.certificate_list = []

    quic_start_client = tls_start_client

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        """A reload right after "Stop trusting it" may come before the next `close_outdated`."""
        if self._is_outdated(flow.client_conn):
            flow.error = Error(Error.KILLED_MESSAGE)
            close_client(flow.client_conn)

    def close_outdated(self) -> None:
        """Close connections whose trust has changed, even in mid-response: a camera's stream never ends."""
        for client in filter(self._is_outdated, list(self._reached)):
            close_client(client)

    def _note(self, start: tls.TlsData) -> str:
        assert isinstance(start.conn, connection.Server)
        site = certified_site(start.conn, start.context.client)
        self._reached.setdefault(start.context.client, {}).setdefault(site, self._exceptions(site))
        return site

    def _is_outdated(self, client: connection.Client) -> bool:
        # A new exception outdates a connection too, since mitmproxy repeats its first failure there.
        holds = operator.le if time.time() - client.timestamp_start < _NEW_SECONDS else operator.eq
        reached = self._reached.get(client, {})
        return not all(holds(then, self._exceptions(site)) for site, then in reached.items())

    def _exceptions(self, site: str) -> set[str]:
        site_log = self._current.site_log
        return {site_log.trusted.get(site, ""), "old-tls" if site in site_log.old_tls else ""} - {""}


def _is_trusted(site_log: SiteLog, site: str, certificate: crypto.X509, reason: str) -> bool:
    """Whether the user trusts a certificate that failed the check. If not, it is noted for the error page."""
    fingerprint = certificate.digest("sha256").decode().replace(":", "").lower()
    if site_log.trusted.get(site) == fingerprint:
        return True
    try:
        parsed = certificate.to_cryptography()
        subject, issuer = parsed.subject.rfc4514_string(), parsed.issuer.rfc4514_string()
        expires = f"{parsed.not_valid_after_utc:%Y-%m-%d}"
    except Exception:  # Devices make certificates that OpenSSL reads and cryptography rejects, in many ways.
        subject = issuer = expires = "unreadable"
    site_log.refused.pop(site, None)
    site_log.refused[site] = Refusal(fingerprint, reason, subject[:_MAX_NAME], issuer[:_MAX_NAME], expires)
    if len(site_log.refused) > _MAX_REFUSALS:
        del site_log.refused[next(iter(site_log.refused))]
    return False
