"""The migrations of `missions`, as a later release might have them: today's, and one more."""

from missions import migrations

__path__ = [*__path__, *migrations.__path__]
