"""A certificate authority, and TLS on loopback in front of a plain server."""

import select
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


class Authority:
    def __init__(self, folder: Path) -> None:
        self._name = folder.name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file = folder / "ca.pem"
        is_authority = x509.BasicConstraints(ca=True, path_length=None)
        self.file.write_bytes(self._sign(self._name, self._key, is_authority, days_left=1))

    def server_context(self, address: str = "127.0.0.1", days_left: int = 1) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        chain = self.file.with_name("server.key")
        chain.write_bytes(private + self._sign("server", key, names, days_left))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain)
        chain.unlink()
        return context

    def _sign(
        self,
        subject: str,
        key: ec.EllipticCurvePrivateKey,
        extension: x509.ExtensionType,
        days_left: int,
    ) -> bytes:
        end = datetime.now(UTC) + timedelta(days=days_left)
        builder = x509.CertificateBuilder(
            issuer_name=_name(self._name),
            subject_name=_name(subject),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=end - timedelta(days=2),
            not_valid_after=end,
        )
        certificate = builder.add_extension(extension, critical=False).sign(self._key, SHA256())
        return certificate.public_bytes(Encoding.PEM)


class TlsFront:
    """Ends TLS, and relays the bytes to the server at `url`."""

    def __init__(self, context: ssl.SSLContext, url: str) -> None:
        behind = ("127.0.0.1", urlsplit(url).port)

        class Relay(BaseRequestHandler):
            def handle(self) -> None:
                with (
                    suppress(OSError),
                    context.wrap_socket(self.request, server_side=True) as client,
                    socket.create_connection(behind) as server,
                ):
                    other: dict[socket.socket, socket.socket] = {client: server, server: client}
                    # A read this large leaves nothing of a TLS record behind for `select` to miss.
                    while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                        other[ready].sendall(data)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Relay)
        self._server.daemon_threads = True
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"https://{self.address}"

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
