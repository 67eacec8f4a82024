"""Ways for one attempt at an environment to fail, after which another may be worth making."""

from evidence.errors import BadInput


class NoSuchPython(BadInput):
    pass


class Unresolvable(BadInput):
    """`blocked` is the requirement that could not be had, when a single one is to blame."""

    def __init__(self, message: str, blocked: str | None = None) -> None:
        super().__init__(message)
        self.blocked = blocked


class BuildFailed(Unresolvable):
    pass


class NeedsCompiler(BuildFailed):
    pass
