"""What a person asks to have drafted, and how Forge then plans to run it."""

from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


@dataclass(frozen=True)
class Request:
    repository: str
    paper: str
    command: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    ref: str = "HEAD"
    working_directory: str | None = None
    python: str | None = None
    as_of: str | None = None  # a date, `commit`, or `today`
    packages: list[str] = field(default_factory=list)
    image: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)  # path -> source
    timeout_seconds: int | None = None
    memory_mb: int | None = None


@dataclass(frozen=True)
class Plan:
    run_argv: list[str]
    working_directory: str
    setup_argv: list[str]
    env: dict[str, str]
    environment: dict[str, Any]  # as under execution.environment

    def execution(self, request: Request) -> dict[str, Any]:
        """A draft's `execution`, without what is left at its default."""
        given = {
            "setup_argv": self.setup_argv,
            "run_argv": self.run_argv,
            "working_directory": self.working_directory != "." and self.working_directory,
            "env": self.env,
            "timeout_seconds": request.timeout_seconds,
            "resources": request.memory_mb is not None and {"memory_mb": request.memory_mb},
        }
        environment = {name: value for name, value in self.environment.items() if value}
        return {"environment": environment} | {
            name: value for name, value in given.items() if value or type(value) is int
        }
