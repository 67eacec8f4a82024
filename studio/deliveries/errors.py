class Undelivered(Exception):
    """`final` if trying again cannot help; `wait` if the receiver said how long to stay away."""

    def __init__(self, message: str, *, final: bool = False, wait: float | None = None) -> None:
        super().__init__(message)
        self.final, self.wait = final, wait
