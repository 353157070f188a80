"""Exceptions that the user has made for one site: a certificate that fails the check, or old TLS."""

from cryptography import x509
from mitmproxy import connection, ctx, tls
from mitmproxy.net.tls import Version
from mitmproxy.proxy.layers.quic import QuicTlsData
from OpenSSL import SSL, crypto

from unbake_proxy._connections.bypass import site_at
from unbake_proxy._log.site_log import Refusal, SiteLog
from unbake_proxy._mitmproxy_internals import set_up_server_quic, set_up_server_tls

# Sites whose refused certificate the dashboard can still offer to trust.
_MAX_REFUSALS = 100
_MAX_NAME = 200  # characters kept of a subject or an issuer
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


def start_tls(start: tls.TlsData, site_log: SiteLog) -> None:
    """Keep mitmproxy's settings and its check of the certificate, but for the site's exceptions."""
    if start.ssl_conn is not None:  # Another addon has made the connection.
        return
    assert isinstance(start.conn, connection.Server)
    site = certified_site(start.conn, start.context.client)
    to_server = set_up_server_tls(start, **(_OLD_TLS if site in site_log.old_tls else {}))

    def verify(
        tls_connection: SSL.Connection, at_fault: crypto.X509, error: int, depth: int, ok: int
    ) -> bool:
        if ok:
            return True
        chain = [at_fault] if depth == 0 else tls_connection.get_peer_cert_chain()
        reason = _REASONS.get(error, f"it fails OpenSSL's check number {error}")
        return bool(chain and _is_trusted(site_log, site, chain[0], reason))

    if not ctx.options.ssl_insecure:
        to_server.set_verify(SSL.VERIFY_PEER, verify)


def start_quic(start: QuicTlsData, site_log: SiteLog) -> None:
    """The same for HTTP/3."""
    if start.settings is not None:
        return
    assert isinstance(start.conn, connection.Server)
    site = certified_site(start.conn, start.context.client)

    def accepts(certificate: x509.Certificate, cause: str) -> bool:
        reason = f"it fails the check ({cause[:_MAX_NAME]})"
        return _is_trusted(site_log, site, crypto.X509.from_cryptography(certificate), reason)

    set_up_server_quic(start, accepts)


def drop_unchecked_names(start: tls.TlsData, site_log: SiteLog) -> None:
    """mitmproxy copies a server's names into the certificate that it shows. A device may claim any name."""
    server = start.context.server
    if (
        site_log.trusted
        and server.address
        and certified_site(server, start.context.client) in site_log.trusted
    ):
        server.certificate_list = []


def allow_retry(failure: tls.TlsData) -> None:
    """Speak HTTP/1.1 to the client, so that the error page closes its connection.

    mitmproxy tries a server once for each client connection. Over HTTP/2, a reload would fail again.
    """
    client = failure.context.client
    if not client.tls_established and b"http/1.1" in client.alpn_offers:
        client.alpn = b"http/1.1"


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
