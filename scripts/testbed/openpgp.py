"""An OpenPGP key that creates detached signatures: version 4, RSA and SHA-256 (RFC 9580)."""

import base64
import hashlib
import time

from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

RSA, SHA2_256 = 1, 8
SIGNATURE, PUBLIC_KEY, USER_ID = 2, 6, 13
BINARY_SIGNATURE, USER_ID_CERTIFICATION = 0x00, 0x13


def encode_packet(tag: int, body: bytes) -> bytes:
    return bytes([0xC0 | tag, 0xFF]) + len(body).to_bytes(4, "big") + body


def encode_mpi(value: int) -> bytes:
    bit_count = value.bit_length()
    return bit_count.to_bytes(2, "big") + value.to_bytes((bit_count + 7) // 8, "big")


class SigningKey:
    def __init__(self) -> None:
        self.private_key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.creation_time = (int(time.time()) - 60).to_bytes(4, "big")
        numbers = self.private_key.public_key().public_numbers()
        public_key = b"\x04" + self.creation_time + bytes([RSA]) + encode_mpi(numbers.n) + encode_mpi(numbers.e)
        hashed_key = b"\x99" + len(public_key).to_bytes(2, "big") + public_key
        self.id = hashlib.sha1(hashed_key).digest()[-8:]
        user_id = b"Test Registry <registry@example.com>"
        certified_data = hashed_key + b"\xb4" + len(user_id).to_bytes(4, "big") + user_id
        signing_key_flags = b"\x02\x1b\x03"
        packets = encode_packet(PUBLIC_KEY, public_key) + encode_packet(USER_ID, user_id)
        packets += self.sign(certified_data, USER_ID_CERTIFICATION, signing_key_flags)
        self.armor = (
            "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n"
            f"{base64.encodebytes(packets).decode()}"
            "-----END PGP PUBLIC KEY BLOCK-----\n"
        )

    def sign(self, data: bytes, signature_type: int = BINARY_SIGNATURE, subpackets: bytes = b"") -> bytes:
        subpackets += b"\x05\x02" + self.creation_time + b"\x09\x10" + self.id
        header = bytes([4, signature_type, RSA, SHA2_256]) + len(subpackets).to_bytes(2, "big") + subpackets
        signed_data = data + header + b"\x04\xff" + len(header).to_bytes(4, "big")
        value = int.from_bytes(self.private_key.sign(signed_data, padding.PKCS1v15(), SHA256()), "big")
        hash_prefix = hashlib.sha256(signed_data).digest()[:2]
        return encode_packet(SIGNATURE, header + b"\x00\x00" + hash_prefix + encode_mpi(value))
