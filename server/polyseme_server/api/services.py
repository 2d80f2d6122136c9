"""Every service that the server offers."""

from polyseme_server.api import search_service, space_service, word_service

SERVICES = [word_service.SERVICE, search_service.SERVICE, space_service.SERVICE]
