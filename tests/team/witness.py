"""Notes every experiment that finishes, from the brokers' disks and apart from Forge's ledger."""

import threading
from collections import defaultdict
from contextlib import contextmanager


@contextmanager
def finished_experiments(hosts):
    """Yields {(task, repeat): the hashes of their logs}. Each execution's log is unique."""
    seen, over = defaultdict(set), threading.Event()

    def watch():
        while not over.wait(0.02):
            for saved in (saved for host in hosts for saved in host.results()):
                run = saved["result"]["run"]
                if run and run["exit_code"] is not None:
                    task, repeat, _try = saved["key"].split("-")
                    seen[task, int(repeat)].add(run["stdout"]["sha256"])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        over.set()
        watcher.join()
