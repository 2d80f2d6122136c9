"""Keeps other sites from using the server through a visitor's browser."""

import ipaddress
from collections.abc import Iterable

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from grpc import StatusCode

from polyseme_server.errors import quoted
from polyseme_server.options import option
from polyseme_server.web.failures import failure

_HEADERS = {
    # Trusted types make the browser refuse any string that a script tries to use as markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refuse_foreigners(allowed_hosts: Iterable[str]) -> Middleware:
    """A foreign Host is a name rebound to our address; a foreign Origin is another site's page."""
    names = {"localhost", *(name.lower().strip("[]") for name in allowed_hosts)}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        name = _without_port(host.lower())
        if name not in names and not _is_our_address(name, request):
            reason = (
                f"{quoted(name)} is not a name of this server; "
                f"{option('http_allowed_hosts')} adds one"
            )
            return failure(StatusCode.PERMISSION_DENIED, reason)
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            reason = f"pages from {quoted(origin)} may not call this server"
            return failure(StatusCode.PERMISSION_DENIED, reason)
        return await handler(request)

    return guard


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _without_port(host: str) -> str:
    """Any port will do, since a tunnel or a container may map ours to another."""
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdigit() else host).strip("[]")


def _is_our_address(name: str, request: web.Request) -> bool:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return False
    reached = request.get_extra_info("sockname", [""])[0]
    return address.is_loopback or reached in (name, f"::ffff:{name}")
