"""Refusals that every interface reports in its own way: an exit status, an HTTP status, a page."""


class Refusal(Exception):
    """The message is for the user: it names the cause and, where there is one, the fix."""

    exit_status = 2
    http_status = 422


class BadInput(Refusal):
    pass


class TooLarge(BadInput):
    http_status = 413


class Forbidden(Refusal):
    http_status = 403


class Conflict(Refusal):
    """A sound request that the present state does not allow."""

    http_status = 409


class Unavailable(Refusal):
    """This installation cannot do the work as it stands: no sandbox, no key, a damaged store."""

    exit_status = 3
    http_status = 409


class Outage(Unavailable):
    """A service that Forge stands on does not answer. The same request may work later."""

    http_status = 503
