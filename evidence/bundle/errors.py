from evidence.errors import Refusal


class Altered(Refusal):
    """The bundle is not what its signer sealed, or contradicts itself."""

    exit_status = 4
