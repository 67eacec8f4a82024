class BrokerError(Exception):
    """Our fault, and may be retried. The message is fit for users."""


class NoSandbox(BrokerError):
    """No back end works here. The message names the fix."""


class UnknownJob(BrokerError):
    pass


class Refused(Exception):
    """The job cannot run as written. It reaches the client as the result's `refused`."""
