"""Runs a task's repeats side by side, and records each as it ends.

A thread for each job talks to the broker. Only the attempt's own thread writes rows.
"""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from queue import Empty, SimpleQueue

from django.db import transaction

from broker.client import BrokerError
from broker.protocol import Job, Progress
from evidence import events, feed, locks
from evidence.leases import Lease, LeaseLost
from evidence.record import Run
from missions import jobs, ledger, lifecycle, sandbox
from missions.events import RunEnded, RunPhase
from missions.live_log import LiveLog
from missions.models import Attempt, Mission, Operation, Source, Status

TICK_SECONDS = 0.25
# When the time-out equals the budget, the time-out is the better explanation.
BUDGET_GRACE_SECONDS = 2

Message = tuple[Operation, Progress | Run | Exception] | None


class Execution:
    def __init__(self, attempt: Attempt, lease: Lease, source: Source) -> None:
        self.attempt, self.lease, self.source = attempt, lease, source
        self.mission = attempt.task.mission
        self.inbox: SimpleQueue[Message] = SimpleQueue()
        self.phases: dict[Operation, str] = {}  # of the jobs under way
        self.log = LiveLog(self.mission.pk)
        self.clock = time.monotonic()
        self.cancelled = False
        self.fault: Exception | None = None  # the first; jobs under way are still seen through

    @property
    def over_budget(self) -> bool:
        budget = self.mission.spec.budget.max_wall_time_seconds
        return self.mission.working_seconds > budget + BUDGET_GRACE_SECONDS

    def run(self) -> None:
        commands = self.mission.spec.commands
        planned = ledger.plan_runs(self.attempt, self.lease, len(commands))
        waiting = deque(op for op in planned if op.state == Operation.State.STARTED)
        # More would only queue at the broker, ahead of other people's missions.
        width = max(2, os.cpu_count() or 1)
        with feed.subscribed(self.mission.pk, lambda: self.inbox.put(None)):
            while self.phases or waiting:
                stopping = self.cancelled or self.over_budget
                if stopping or self.fault:
                    waiting.clear()
                while waiting and len(self.phases) < width:
                    operation = waiting.popleft()
                    command = commands[operation.repeat - 1]
                    job = jobs.job_for(operation.key, self.mission.spec, command, self.source)
                    self.phases[operation] = "preparing"
                    arguments = (operation, job, command.seed)
                    threading.Thread(target=self._work, args=arguments, daemon=True).start()
                # Repeated each tick: a job that is still being handed over cannot be cancelled yet.
                for operation in self.phases if stopping else ():
                    sandbox.broker().cancel(operation.key)
                if self.phases:
                    self._take_message()
        if self.cancelled:
            raise lifecycle.Cancelled
        if self.fault:
            with suppress(BrokerError):
                ledger.lose_what_has_no_result(self.attempt.task, self.lease)
            raise self.fault

    def _work(self, operation: Operation, job: Job, seed: str | None) -> None:
        try:
            run = jobs.run_job(job, seed, lambda progress: self.inbox.put((operation, progress)))
            self.inbox.put((operation, run))
        except Exception as error:
            self.inbox.put((operation, error))

    def _take_message(self) -> None:
        message: Message = None
        if self.inbox.empty():
            locks.rest()
        with suppress(Empty):
            message = self.inbox.get(timeout=TICK_SECONDS)
            if message is None:
                self.cancelled = Mission.objects.filter(
                    pk=self.mission.pk, status=Status.CANCELLING
                ).exists()
        if self.lease.lost.is_set():
            raise LeaseLost(self.attempt.pk)
        now = time.monotonic()
        if {"setup", "run"} & set(self.phases.values()):
            # A longer gap is a stall of this process, during which the sandbox may have ended.
            self.mission.working_seconds += min(now - self.clock, 4 * TICK_SECONDS)
        self.clock = now
        match message:
            case (operation, Exception() as error):
                del self.phases[operation]
                self.fault = self.fault or error
            case (operation, Run() as run):
                self._record(operation, run)
            case (operation, progress) if isinstance(progress, dict):
                self._note(operation, progress)
        self.log.flush()

    def _note(self, operation: Operation, progress: Progress) -> None:
        phase = progress["phase"]
        if phase != self.phases[operation] and phase in ("waiting", "setup", "run"):
            events.append(self.mission.pk, RunPhase(repeat=operation.repeat, phase=phase))
        self.phases[operation] = phase
        if text := progress.get("text"):
            self.log.add(operation.repeat, progress["stream"], text)

    def _record(self, operation: Operation, run: Run) -> None:
        del self.phases[operation]
        lost = run.stop == "lost"
        with transaction.atomic():
            lifecycle.locked_status(self.mission.pk)
            self.lease.write()
            Operation.objects.filter(pk=operation.pk).update(
                state=Operation.State.LOST if lost else Operation.State.DONE,
                result=run.model_dump(mode="json"),
                blobs=sorted(set(run.files.values())),
            )
            if not (lost or self.fault):  # Time that a fault of ours wasted is not charged.
                spent = self.mission.working_seconds
                Mission.objects.filter(pk=self.mission.pk).update(working_seconds=spent)
            self.log.flush(now=True)
            ended = RunEnded(
                repeat=operation.repeat,
                exit_code=run.steps[-1].exit_code if run.steps else None,
                stopped_by=run.stop,
                seconds=sum(step.seconds for step in run.steps),
            )
            events.append(self.mission.pk, ended)
        if lost:
            self.fault = self.fault or BrokerError("The broker died while the experiment ran.")
