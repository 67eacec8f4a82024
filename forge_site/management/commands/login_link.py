from typing import Any

from evidence.command import ForgeCommand
from forge_site import accounts


class Command(ForgeCommand):
    help = "Print a one-time sign-in link for the owner."

    def handle(self, **_: Any) -> None:
        link = accounts.sign_in_link()
        self.answer({"url": link}, link)
