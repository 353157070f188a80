"""Servers with the certificates and the manners of old devices, and a client that checks certificates."""

import contextlib
import datetime
import hashlib
import http.client
import socketserver
import ssl
import threading
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from proxy.kit import RUSSIAN, page, trusting_anyone

PAGE = page(RUSSIAN, "koi8-r")
LABELLED = "text/html; charset=KOI8-R"
_START = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nAccess-Control-Allow-Origin: *\r\n"
_LENGTH = b"Content-Length: %d\r\n" % len(PAGE)
_CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(PAGE), PAGE)
MALFORMED = {
    "/space": _START + b"Device Name: printer\r\n" + _LENGTH + b"\r\n" + PAGE,
    "/both": _START + b"Content-Length: 3\r\n" + _CHUNKED,
    "/colon": _START + b"<b>printer ready\r\n" + _LENGTH + b"\r\n" + PAGE,
    "/twice": _START + _LENGTH * 2 + b"\r\n" + PAGE,
    "/bare": PAGE,
}


class Certificate(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey
    chain: bytes  # PEM, from this one up

    @property
    def fingerprint(self):
        return self.certificate.fingerprint(hashes.SHA256()).hex()

    def context(self, folder):
        file = folder / f"{self.fingerprint}.pem"
        file.write_bytes(
            self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + self.chain
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context


def certify(name, *hosts, issuer=None, days=30):
    """Self-signed unless it has an issuer. With no hosts, it is an authority."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days)
    builder = x509.CertificateBuilder(
        issuer.certificate.subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        end - datetime.timedelta(60),
        end,
    ).add_extension(x509.BasicConstraints(ca=not hosts, path_length=None), critical=True)
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), critical=False)
    signed = builder.sign(issuer.key if issuer else key, hashes.SHA256())
    return Certificate(signed, key, signed.public_bytes(Encoding.PEM) + (issuer.chain if issuer else b""))


class OldDevice(socketserver.ThreadingTCPServer):
    """Answers the paths of MALFORMED."""

    daemon_threads = True

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError, IndexError, KeyError):
                path = self.rfile.readline().split()[1].decode()
                while self.rfile.readline().strip():
                    pass
                self.wfile.write(MALFORMED[path])

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


def connect(proxy, host, port):
    """An HTTPS connection through the proxy."""
    connection = http.client.HTTPSConnection("127.0.0.1", proxy.port, timeout=30, context=trusting_anyone())
    connection.set_tunnel(host, port)
    connection.connect()
    return connection


def shown_certificate(proxy, host, port):
    with contextlib.closing(connect(proxy, host, port)) as connection:
        return x509.load_der_x509_certificate(connection.sock.getpeercert(binary_form=True))


def fingerprint_on(connection):
    return hashlib.sha256(connection.sock.getpeercert(binary_form=True)).hexdigest()
