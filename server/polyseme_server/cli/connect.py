"""A client for a command: of a running server, or of a space's folder in this process."""

import argparse
from pathlib import Path

import polyseme
from polyseme import Client
from polyseme_server.cli.settings import given_keys
from polyseme_server.errors import UserError

CONTEXT_MODEL = "a masked language model to read sentences with, from the hub or a folder"


def add_connection_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to ask").add_argument
    add("--server", metavar="ADDRESS", help="a running server, such as localhost:50051")
    add(
        "--space",
        help="a space's folder or, with --server, its name (default: the starter space, "
        "or the only one served)",
    )
    add("--context-model", metavar="MODEL", help=f"without --server: {CONTEXT_MODEL}")
    add_credential_options(parser)


def add_credential_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with --server").add_argument
    add("--api-key-file", type=Path, metavar="FILE", help="holds the key; or set POLYSEME_API_KEY")
    add("--tls", action="store_true", help="use TLS, trusting the usual authorities")
    add("--tls-ca", type=Path, metavar="FILE", help="use TLS, trusting this authority")
    add("--tls-cert", type=Path, metavar="FILE", help="your certificate, for mutual TLS")
    add("--tls-key", type=Path, metavar="FILE", help="its private key")


def connect(args: argparse.Namespace) -> Client:
    if args.server and args.context_model:
        raise UserError("a server has its own context model; give it to `polyseme serve`")
    if args.server:
        return remote_client(args)
    for name in ("api_key_file", "tls", "tls_ca", "tls_cert", "tls_key"):
        if getattr(args, name):
            raise UserError(f"--{name.replace('_', '-')} needs --server; give the server's address")
    return polyseme.open(args.space or None, context_model=args.context_model)


def remote_client(args: argparse.Namespace) -> Client:
    if bool(args.tls_cert) != bool(args.tls_key):
        raise UserError("--tls-cert and --tls-key go together")
    keys = given_keys(args.api_key_file, "POLYSEME_API_KEY")
    try:
        return Client(
            args.server,
            args.space,
            api_key=keys[0] if keys else None,
            tls=args.tls,
            tls_ca=args.tls_ca,
            tls_cert=args.tls_cert,
            tls_key=args.tls_key,
        )
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {error.strerror}") from None
