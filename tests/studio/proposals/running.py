from uuid import UUID

from studio import runs
from studio.answers.report import Report
from studio.engine.worker import work
from studio.teams.levels import team_for, unattended
from tests.studio.proposals.stage import QUESTION


def propose(world):
    return world.ask(unattended(team_for("proposal")), QUESTION)


def carry_on(run_id):
    work(runs.claim(run_id))
    return Report(UUID(str(run_id))).as_json()
