"""Who may call: keys, certificates and the loopback rule. Nothing here is particular to gRPC."""

import hashlib
import hmac
import ipaddress
import ssl
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from polyseme_server.api.status import Forbidden, Unauthenticated
from polyseme_server.errors import UserError
from polyseme_server.options import option


class Keys:
    """Only digests are kept, so no log or traceback can show a key."""

    def __init__(self, api: Iterable[str] = (), admin: Iterable[str] = ()) -> None:
        self._api = [_digest(key) for key in api]
        self._admin = [_digest(key) for key in admin]

    def __bool__(self) -> bool:
        return bool(self._api or self._admin)

    def check(self, authorization: str | None, *, writes: bool) -> None:
        """`authorization` is the header's value. Without keys, every call passes."""
        if not self:
            return
        scheme, _, key = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("this server needs a key, sent as `authorization: Bearer KEY`")
        given = _digest(key.strip())
        is_api, is_admin = _is_among(given, self._api), _is_among(given, self._admin)
        if not (is_api or is_admin):
            raise Unauthenticated("the key is not one of this server's")
        if writes and not is_admin:
            raise Forbidden("this call writes, so it needs an admin key")


@dataclass(frozen=True)
class Tls:
    """PEM files. With `client_ca`, a caller needs a certificate that it signed."""

    certificate: Path
    key: Path
    client_ca: Path | None = None

    def ssl_context(self) -> ssl.SSLContext:
        """For HTTP listeners. It also checks the files, of which gRPC says only that it failed."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        files = f"the certificate {self.certificate} with the unencrypted key {self.key}"
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
            if self.client_ca:
                files = f"the client CA {self.client_ca}"
                context.load_verify_locations(self.client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except OSError as error:
            raise UserError(f"cannot use {files}: {error.strerror}") from None
        return context


@dataclass(frozen=True)
class Access:
    keys: Keys = field(default_factory=Keys)
    tls: Tls | None = None
    open: bool = False  # The operator wants no guard, even beyond loopback.
    read_only: bool = False
    encoders: Sequence[str] = ()  # that a caller may give a new collection

    def check(self, authorization: str | None, *, writes: bool) -> None:
        self.keys.check(authorization, writes=writes)
        if writes and self.read_only:
            raise Forbidden(
                f"this call writes, and the server runs with {option('read_only', True)}"
            )

    def check_listener(self, ip: str) -> None:
        if not (is_loopback(ip) or self.keys or (self.tls and self.tls.client_ca) or self.open):
            raise UserError(
                f"other machines can reach {ip}, so it needs a key ({option('api_key_file')} or "
                f"POLYSEME_API_KEY) or client certificates ({option('tls_client_ca')}); "
                f"{option('open', True)} serves everyone without either"
            )


def is_loopback(ip: str) -> bool:
    return ipaddress.ip_address(ip).is_loopback


def read_keys(file: Path) -> list[str]:
    try:
        return parse_keys(file.read_text("utf-8-sig", errors="replace"), str(file))
    except OSError as error:
        # Not the path: it may be a key, given where its file's name belongs.
        raise UserError(f"a key file cannot be read: {error.strerror}") from None


def parse_keys(text: str, origin: str) -> list[str]:
    """One a line. None at all is an error: a secret that failed to arrive must not open a door."""
    keys = [key for line in text.splitlines() if (key := line.strip())]
    if not keys:
        raise UserError(f"{origin} holds no key")
    if not all(key.isascii() and key.isprintable() and " " not in key for key in keys):
        raise UserError(f"{origin} must hold one key a line, of ASCII characters without spaces")
    return keys


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _is_among(given: bytes, digests: list[bytes]) -> bool:
    """In a time that tells neither which key matched nor how much of one."""
    return sum(hmac.compare_digest(given, digest) for digest in digests) > 0
