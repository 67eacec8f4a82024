import errno


class BrokerError(Exception):
    """Our fault, and may be retried. The message is fit for users."""


class NoSandbox(BrokerError):
    """No back end works here. The message names the fix."""


class UnknownJob(BrokerError):
    pass


class DiskFull(BrokerError):
    def __init__(self) -> None:
        super().__init__("The sandbox broker's disk is full. Free some space, as with `forge gc`.")


class Refused(Exception):
    """The job cannot run as written. It reaches the client as the result's `refused`."""


def as_fault(error: Exception) -> BrokerError:
    """What the client is told. Anything unforeseen is logged too."""
    if isinstance(error, BrokerError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFull()
    import logging  # Unlike `print`, it does not raise when the log's disk is full.

    logging.getLogger("broker").error("Unforeseen fault", exc_info=error)
    return BrokerError(f"The sandbox broker failed: {error}")
