"""Options that the environment can also set: --max-k as POLYSEME_MAX_K. The option wins."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from polyseme_server.errors import UserError
from polyseme_server.serving.access import Access, Keys, Tls, parse_keys, read_keys

_SWITCH_VALUES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def add_setting(
    parser: argparse._ActionsContainer, name: str, default: Any, meaning: str, **options: Any
) -> None:
    shown = meaning if default is None else f"{meaning} (default: {default})"
    parser.add_argument(name, default=_from_environment(name) or default, help=shown, **options)


def add_switch(parser: argparse._ActionsContainer, name: str, meaning: str) -> None:
    action = parser.add_argument(name, action="store_true", help=meaning)
    # argparse passes a default that is text through `type`, and reports its errors.
    action.default, action.type = _from_environment(name) or False, _switch


def one_of(choices: Sequence[str]) -> Callable[[str], str]:
    """Unlike argparse's `choices`, this also checks a value from the environment."""

    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise argparse.ArgumentTypeError(f"expected one of {', '.join(choices)}, not {text!r}")
        return text.lower()

    return parse


def add_access_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("access")
    for name, meaning in {
        "--api-key-file": "keys that may read, one a line; or set POLYSEME_API_KEY",
        "--admin-key-file": "keys that may also write; or set POLYSEME_ADMIN_KEY",
        "--tls-cert": "the server's certificate chain, as PEM",
        "--tls-key": "its private key",
        "--tls-client-ca": "accept only callers with a certificate from this authority",
    }.items():
        add_setting(group, name, None, meaning, type=Path, metavar="FILE")
    add_switch(group, "--open", "listen beyond loopback with neither keys nor client certificates")
    add_switch(group, "--read-only", "refuse every call that writes")
    meaning = "encoders and re-rankers that callers may give a new collection, with commas between"
    add_setting(group, "--allow-encoder", None, meaning, metavar="MODEL,...")


def read_access(args: argparse.Namespace) -> Access:
    tls = None
    if args.tls_cert or args.tls_key or args.tls_client_ca:
        if not (args.tls_cert and args.tls_key):
            raise UserError("TLS needs both --tls-cert and --tls-key")
        tls = Tls(args.tls_cert, args.tls_key, args.tls_client_ca)
    keys = Keys(
        given_keys(args.api_key_file, "POLYSEME_API_KEY"),
        given_keys(args.admin_key_file, "POLYSEME_ADMIN_KEY"),
    )
    encoders = [name.strip() for name in (args.allow_encoder or "").split(",") if name.strip()]
    return Access(keys, tls, args.open, args.read_only, encoders)


def given_keys(file: Path | None, variable: str) -> list[str]:
    """No option takes a key itself, since other users can read a command line."""
    if file:
        return read_keys(file)
    return parse_keys(os.environ[variable], variable) if variable in os.environ else []


def _from_environment(option: str) -> str | None:
    return os.environ.get("POLYSEME_" + option.removeprefix("--").replace("-", "_").upper())


def _switch(text: str) -> bool:
    return _SWITCH_VALUES[one_of(list(_SWITCH_VALUES))(text)]
