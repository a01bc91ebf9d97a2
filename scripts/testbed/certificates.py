"""Issues certificates for TLS tests. As a program, it writes NAME.crt and NAME.key into the directory in argv[1].

`root` issues all except `stranger`. `named` is valid for 127.0.0.1, and `elsewhere` for another host.
`bare` and `client` are X.509 version 1, as from `openssl x509 -req` before OpenSSL 3.2.
"""

import datetime
import ipaddress
import ssl
import sys
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

CA = x509.BasicConstraints(ca=True, path_length=None)
LOOPBACK_ADDRESS = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
BIT_STRING_TAG, SEQUENCE_TAG = 0x03, 0x30
VERSION_3 = bytes.fromhex("a003020102")
ECDSA_WITH_SHA256 = bytes.fromhex("300a06082a8648ce3d040302")


@dataclass(frozen=True)
class Certificate:
    subject: x509.Name
    private_key: ec.EllipticCurvePrivateKey
    der: bytes

    def write_files(self, certificate_path: Path, key_path: Path) -> None:
        certificate_path.write_text(ssl.DER_cert_to_PEM_cert(self.der))
        key_path.touch(0o600)
        key_path.write_bytes(self.private_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


def encode_der(tag: int, content: bytes) -> bytes:
    length = len(content).to_bytes((len(content).bit_length() + 7) // 8, "big")
    return bytes([tag] if len(content) < 128 else [tag, 128 + len(length)]) + length + content


def issue_certificate(common_name: str, issuer: Certificate | None, *extensions: x509.ExtensionType) -> Certificate:
    """The certificate is self-signed if `issuer` is None, and version 1 if there are no `extensions`."""
    subject, key = x509.Name.from_rfc4514_string(f"CN={common_name}"), ec.generate_private_key(ec.SECP256R1())
    issuer_name, issuer_key = (issuer.subject, issuer.private_key) if issuer else (subject, key)
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    serial_number = x509.random_serial_number()
    builder = x509.CertificateBuilder(issuer_name, subject, key.public_key(), serial_number, now - day, now + day)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=extension == CA)
    certificate = builder.sign(issuer_key, SHA256())
    if extensions:
        return Certificate(subject, key, certificate.public_bytes(Encoding.DER))
    # The library writes only version 3, so remove the version field and sign again.
    content = encode_der(SEQUENCE_TAG, certificate.tbs_certificate_bytes.split(VERSION_3, 1)[1])
    signature = encode_der(BIT_STRING_TAG, b"\0" + issuer_key.sign(content, ec.ECDSA(SHA256())))
    return Certificate(subject, key, encode_der(SEQUENCE_TAG, content + ECDSA_WITH_SHA256 + signature))


def write_test_certificates(directory: Path) -> None:
    root = issue_certificate("root", None, CA)
    certificates = {
        "root": root,
        # It has the subject of `root`, so that only signature verification distinguishes them.
        "stranger": issue_certificate("root", None, CA),
        "named": issue_certificate("named", root, LOOPBACK_ADDRESS),
        "elsewhere": issue_certificate("elsewhere", root, x509.SubjectAlternativeName([x509.DNSName("db.example")])),
        "bare": issue_certificate("bare", root),
        "client": issue_certificate("client", root),
    }
    for name, certificate in certificates.items():
        certificate.write_files(directory / f"{name}.crt", directory / f"{name}.key")


if __name__ == "__main__":
    write_test_certificates(Path(sys.argv[1]))
