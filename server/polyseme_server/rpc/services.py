"""Every service that the server offers."""

from polyseme_server.rpc import word_service

SERVICES = [word_service.SERVICE]
