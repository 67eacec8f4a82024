import gc
import time
from typing import Any

from django.conf import settings

from evidence.command import ForgeCommand
from evidence.errors import BadInput
from missions import hosts
from missions.submission import check_sandbox


class Command(ForgeCommand):
    help = "Start a team server's workers, without the pages and the API."

    def handle(self, **_: Any) -> None:
        from forge_site import workers

        if not settings.REDIS_URL:
            raise BadInput(
                "Workers of their own need DATABASE_URL and REDIS_URL. Or use `forge serve`."
            )
        check_sandbox()
        workers.stop_on_signals()
        workers.start()
        gc.freeze()
        self.answer({"host": hosts.this_host()}, f"Working as {hosts.this_host()}")
        self.stdout.flush()
        while True:
            time.sleep(0.5)  # A signal that another thread catches is handled only once this wakes.
