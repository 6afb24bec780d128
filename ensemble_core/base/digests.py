"""A stand-in for a word or a label, which can be matched but not read."""

import hashlib

DIGEST_BYTES = 6


def digest(salt: str, text: str) -> str:
    data = f"{salt}{text}".encode(errors="replace")
    return hashlib.blake2b(data, digest_size=DIGEST_BYTES).hexdigest()
