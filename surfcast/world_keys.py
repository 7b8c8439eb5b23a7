"""What may be derived from the secret key of worlds without giving it away."""

import hmac


def signed(key: str, message: str) -> bytes:
    """A keyed hash, from which nobody can learn the key or the hash of another message."""
    return hmac.digest(key.encode(errors="backslashreplace"), message.encode(), "sha256")


def fingerprint(key: str) -> str:
    """A name for the key, by which machines can see that they share it without showing it."""
    return signed(key, "family")[:6].hex()
