"""Where the server listens."""

import errno
import socket

from polyseme_server.errors import UserError


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def resolve_host(host: str) -> str:
    """One IP address, IPv4 if there is one, so that what is checked is what is listened on."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UserError(f"cannot listen on {host!r}: there is no such host") from None
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])


def family_of(ip: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in ip else socket.AF_INET


def cannot_listen(ip: str, port: int, error: OSError) -> UserError:
    reason = "the port is in use" if error.errno == errno.EADDRINUSE else error.strerror
    return UserError(f"cannot listen on {join_address(ip, port)}: {reason}")


def reserve_port(ip: str, port: int) -> socket.socket:
    """Bind the port alone, so that one in use is an error, and then let our workers share it."""
    try:
        holder = socket.socket(family_of(ip))
    except OSError as error:
        raise cannot_listen(ip, port, error) from None
    try:
        # Closed connections linger on a port for a minute. They do not count, but we then do.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((ip, port))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
    except OSError as error:
        holder.close()
        raise cannot_listen(ip, port, error) from None
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return holder
