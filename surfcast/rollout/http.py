"""What the model's client and the environment server's client share."""

import ssl
from functools import cache

import httpx

from surfcast.errors import InputError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def parse_url(text: str, option: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise InputError(f"{option} must be an address that starts with http:// or https://.")
    return url


def beneath(url: httpx.URL, path: str) -> httpx.URL:
    return url.copy_with(path=f"{url.path.rstrip('/')}/{path}")


def public(url: httpx.URL) -> str:
    """The address without the parts that may hold a secret."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


@cache
def _certificates(trust_env: bool) -> ssl.SSLContext:
    """Loading the trusted certificates takes 30 ms, which every request would otherwise pay."""
    return httpx.create_ssl_context(trust_env=trust_env)


def open_client(
    url: httpx.URL, headers: dict[str, str], read_seconds: float | None
) -> httpx.Client:
    """A client that reaches loopback directly, whatever proxy is set."""
    trust_env = url.host not in _LOOPBACK
    return httpx.Client(
        headers={"Content-Type": "application/json", **headers},
        timeout=httpx.Timeout(read_seconds, connect=15.0),
        trust_env=trust_env,
        verify=_certificates(trust_env),
    )
