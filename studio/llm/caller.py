"""Every model call goes through here: replay, the cost cap, deadlines, retries and fallbacks."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypedDict, TypeVar

from django.conf import settings

from evidence.errors import Unavailable
from studio.llm import sparing
from studio.llm.prices import Prices
from studio.llm.progress import in_pieces
from studio.llm.routes import Route, routes_for
from studio.llm.shapes import Shape
from studio.llm.wire import Failure, Kind, Reply, Request, Wire
from studio.log import entries as log
from studio.log.journal import Journal
from studio.services import Service
from studio.spending import ledger
from studio.spending.models import Charge
from studio.teams.schema import Agent
from studio.threads import in_thread
from studio.tools.reader import printable

S = TypeVar("S", bound=Shape)

RETRIES = {Kind.PASSING: 2, Kind.GARBLED: 2, Kind.SLOW: 1, Kind.NO_ROOM: 1}
BACK_OFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 30
CALLS_AT_ONCE = 8
REQUEST_LEAVES_SECONDS = 0.1
_THOUGHTS = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_ADVICE = {
    Kind.BILLING: "Add credit, or set a key for another provider.",
    Kind.SET_UP: "Check the key, the base URL and the model's name.",
}


class CallFailed(Exception):
    """This call is lost, but others may work."""


class Where(TypedDict):
    step: str
    agent: str


@dataclass(frozen=True)
class Call:
    key: str  # the same each time that a run comes to this point
    step: str
    agent: Agent
    system: str
    prompt: str

    @property
    def where(self) -> Where:
        return {"step": self.step, "agent": self.agent.name}


class Caller:
    def __init__(
        self, journal: Journal, max_cost_usd: float, cap_name: str = "FORGE_RUN_COST_USD"
    ) -> None:
        self._journal, self._max_cost_usd, self._cap_name = journal, max_cost_usd, cap_name
        self._prices = Prices()
        self._wires: dict[Service, asyncio.Future[Wire]] = {}
        self._unpaid: set[Service] = set()
        self._refused_options: dict[Route, frozenset[str]] = defaultdict(frozenset)
        self._slots = asyncio.Semaphore(CALLS_AT_ONCE)
        self._settled = asyncio.Event()

    async def text(self, call: Call) -> log.ModelFinished:
        return await self._reply(call, None, str)

    async def json(self, call: Call, shape: type[S], check: Callable[[S], object] = id) -> S:
        """`check` raises ValueError for a reply that fits the shape but is of no use."""
        reply = await self._reply(call, shape, lambda text: check(shape.parse(text)))
        return shape.parse(reply.text)

    async def under_way(self) -> None:
        """Let a call that has just been made get out, before other work competes for Python."""
        await asyncio.sleep(REQUEST_LEAVES_SECONDS)
        if loading := [wire for wire in self._wires.values() if not wire.done()]:
            await asyncio.wait(loading)
            await asyncio.sleep(REQUEST_LEAVES_SECONDS)

    async def close(self) -> None:
        for wire in self._wires.values():
            if wire.done() and not wire.exception():
                await wire.result().close()

    async def _reply(
        self, call: Call, shape: type[Shape] | None, check: Callable[[str], object]
    ) -> log.ModelFinished:
        if earlier := self._journal.state.replies.get(call.key):
            return earlier
        agent, routes = call.agent, routes_for(call.agent)
        schema = shape.model_json_schema() if shape else None
        failures: Counter[Kind] = Counter()
        while True:
            route = next((each for each in routes if each.provider not in self._unpaid), routes[-1])
            request = Request(
                model=route.model,
                system=call.system,
                prompt=call.prompt,
                effort=agent.effort,
                max_tokens=agent.max_tokens * (2 if failures[Kind.NO_ROOM] else 1),
                schema=schema,
                without=self._refused_options[route],
            )
            try:
                async with self._slots:
                    return await self._attempt(call, route, request, check)
            except Failure as failure:
                failures[failure.kind] += 1
                if not self._falls_back(call, route, routes[-1], request, failure):
                    await self._before_retry(call, route, failure, failures[failure.kind])
                if failure.kind is Kind.GARBLED and failures[Kind.GARBLED] == 1:
                    advice = f"Your last reply had {failure}. Reply with the JSON object only."
                    call = replace(call, prompt=f"{call.prompt}\n\n{advice}")

    def _falls_back(
        self, call: Call, route: Route, last: Route, request: Request, failure: Failure
    ) -> bool:
        if failure.kind is Kind.BILLING and route != last:
            self._unpaid.add(route.provider)
            to = str(last)
        elif failure.kind is Kind.OPTION and failure.option not in request.without:
            self._refused_options[route] |= {failure.option}
            to = f"{route} without {failure.option}"
        else:
            return False
        self._journal.write(log.Fallback(**call.where, what=str(route), to=to, reason=str(failure)))
        return True

    async def _before_retry(self, call: Call, route: Route, failure: Failure, count: int) -> None:
        reason = f"{route}: {str(failure).rstrip('.')}."
        if failure.kind in _ADVICE:
            raise Unavailable(f"{reason} {_ADVICE[failure.kind]}")
        if count > RETRIES.get(failure.kind, 0) or (failure.wait or 0) > LONGEST_WAIT_SECONDS:
            raise CallFailed(reason)
        self._journal.write(log.Retry(**call.where, what=str(route), reason=str(failure)))
        if failure.kind is Kind.PASSING:
            await asyncio.sleep(failure.wait or BACK_OFF_SECONDS * count**2)

    async def _attempt(
        self, call: Call, route: Route, request: Request, check: Callable[[str], object]
    ) -> log.ModelFinished:
        if route.provider not in self._wires:
            self._wires[route.provider] = asyncio.create_task(in_thread(_connect, route.provider))
        wire = await asyncio.shield(self._wires[route.provider])
        input_tokens = len(f"{request.system}{request.prompt}{request.schema}".encode()) / 2
        most = self._prices.for_the_cap(route).of(input_tokens, request.max_tokens)
        async with ledger.charging(str(route), most) as charge:
            await self._reserve(call, route, request, most)
            charge.cost_usd = None  # From here on the call may cost something.
            return await self._send(call, route, wire, request, check, charge)

    async def _send(
        self,
        call: Call,
        route: Route,
        wire: Wire,
        request: Request,
        check: Callable[[str], object],
        charge: Charge,
    ) -> log.ModelFinished:
        began, reply = time.monotonic(), Reply()

        def wrote(offset: int, text: str) -> None:
            if call.agent.role == "writer" and not request.schema:
                self._journal.write(log.ModelWrote(**call.where, offset=offset, text=text))

        try:
            with in_pieces(lambda: _spoken(reply), wrote) as grew:
                await self._stream(wire, request, reply, grew)
            _accept(reply, check, takes_part=not request.schema and _enlarged(call, request))
        except Failure as failure:
            charge.cost_usd = self._settle(call, route, began, reply, failure).cost_usd
            raise
        finished = self._settle(call, route, began, reply, None)
        charge.cost_usd = finished.cost_usd
        return finished

    async def _reserve(self, call: Call, route: Route, request: Request, most: float) -> None:
        """Set aside the most that the call can cost, so that parallel calls cannot overshoot."""
        spending = self._journal.state.spending
        while spending.committed_usd + most > self._max_cost_usd:
            if not spending.open_calls:
                raise CallFailed(
                    f"Another call to {route} could pass the cost cap of ${self._max_cost_usd:g} "
                    f"({self._cap_name})."
                )
            self._settled.clear()
            await self._settled.wait()
        self._journal.write(
            log.ModelStarted(
                **call.where,
                key=call.key,
                provider=route.provider.name,
                model=route.model,
                effort=None if "effort" in request.without else request.effort,
                max_tokens=request.max_tokens,
                system=request.system,
                prompt=request.prompt,
                reserved_usd=most,
            )
        )
        # Nothing is paid for until all earlier work is safe, and the run is known to be still ours.
        await self._journal.stored()

    @staticmethod
    async def _stream(wire: Wire, request: Request, reply: Reply, grew: Callable[[], None]) -> None:
        limit, patience = settings.FORGE_CALL_SECONDS, settings.FORGE_SILENCE_SECONDS
        now = asyncio.get_running_loop().time
        end = now() + limit
        try:
            async with asyncio.timeout(min(limit, patience)) as timer:

                def heard() -> None:
                    if now() >= end or timer.expired():
                        raise TimeoutError
                    timer.reschedule(min(end, now() + patience))
                    grew()

                await wire.stream(request, reply, heard)
        except TimeoutError:
            late = f"no end after {limit:g} s (FORGE_CALL_SECONDS)"
            silent = f"silent for {patience:g} s (FORGE_SILENCE_SECONDS)"
            raise Failure(
                Kind.SLOW, late if timer.when() == end or now() >= end else silent
            ) from None

    def _settle(
        self, call: Call, route: Route, began: float, reply: Reply, failure: Failure | None
    ) -> log.ModelFinished:
        cost, price = 0.0 if failure and failure.free else reply.cost_usd, self._prices.known(route)
        if cost is None and price and reply.input_tokens and reply.output_tokens is not None:
            cost = price.of(reply.input_tokens, reply.output_tokens)
        finished = log.ModelFinished(
            **call.where,
            key=call.key,
            provider=route.provider.name,
            model=route.model,
            seconds=time.monotonic() - began,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cost_usd=cost,
            text=printable(reply.text),
            cut_short=reply.cut_short,
            error=str(failure or ""),
        )
        self._journal.write(finished)
        self._settled.set()
        return finished


def _enlarged(call: Call, request: Request) -> bool:
    return request.max_tokens > call.agent.max_tokens


def _spoken(reply: Reply) -> str:
    return _THOUGHTS.sub("", printable(reply.text)).strip()


def _accept(reply: Reply, check: Callable[[str], object], takes_part: bool) -> None:
    reply.text = _spoken(reply)
    if reply.stop in (None, "error"):
        raise Failure(Kind.PASSING, "the stream was cut")
    if reply.declined:
        raise Failure(Kind.FINAL, "the model declined")
    if not reply.text:
        raise Failure(Kind.NO_ROOM, "an empty reply")
    if reply.cut_short and not takes_part:
        raise Failure(Kind.NO_ROOM, "the reply ran out of room")
    try:
        check(reply.text)
    except ValueError as error:
        raise Failure(Kind.GARBLED, f"unusable JSON ({error})") from None


def _connect(provider: Service) -> Wire:
    sparing.install()
    if provider.name == "anthropic":
        from studio.llm.anthropic_wire import AnthropicWire

        return AnthropicWire(provider)
    from studio.llm.openai_wire import OpenAIWire

    return OpenAIWire(provider)
