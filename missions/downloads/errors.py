from evidence.errors import BadInput


class DownloadError(BadInput):
    pass


class Forbidden(DownloadError):
    """The guard would not let the request leave."""


class Unreachable(DownloadError):
    pass


class TimedOut(DownloadError):
    pass


class TooBig(DownloadError):
    http_status = 413


class BadStatus(DownloadError):
    def __init__(self, message: str, status: int, retry_after: str | None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after
