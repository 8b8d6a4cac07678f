"""What the Azure tests share."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

OBJECT_ID = "44444444-4444-4444-8444-444444444444"


class Certificate:
    """A fresh certificate with which the simulator's application may sign in."""

    def __init__(self, sim):
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        name = x509.Name.from_rfc4514_string("CN=test")
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            name, name, self.key.public_key(), 1, now, now + timedelta(days=1)
        )
        self.certificate = builder.sign(self.key, hashes.SHA256())
        trusted = {
            "certificate": self.certificate.public_bytes(Encoding.DER),
            "publicKey": self.key.public_key().public_bytes(Encoding.DER, PublicFormat.PKCS1),
        }
        encoded = {name: b64encode(der).decode() for name, der in trusted.items()}
        sim.control("POST", "azure/trustCertificate", encoded)

    def pem(self, form=PrivateFormat.PKCS8):
        key = self.key.private_bytes(Encoding.PEM, form, NoEncryption())
        return key + self.certificate.public_bytes(Encoding.PEM)
