"""Missions in the states that pages show."""

from evidence.owner import owner
from missions.repair import approvals

PRINT = "print('accuracy:', 4 / 5)\n"
BROKEN = "import numpi\n"
DIFF = "--- a/setting.py\n+++ b/setting.py\n@@ -1 +1 @@\n-import numpi\n+import math  # <b>\n"


def broken_draft(lab, **more):
    return lab.draft(f"import setting\n{PRINT}", files={"setting.py": BROKEN}, **more)


def waiting(lab):
    budget = {"allowed_paths": ["setting.py"]}
    return lab.finish(lab.submit(broken_draft(lab, mode="repair", change_budget=budget)))


def offered(lab):
    return approvals.offer(waiting(lab), DIFF.encode(), "A typing slip.", owner(), ring=False)


def hand_to_the_server(attempt):
    """Its next sweep finds the attempt overdue."""
    attempt.task.attempts.update(due_at=attempt.created_at)
