"""Chat Completions, as OpenAI, OpenRouter and local servers speak it."""

from collections.abc import Callable
from typing import Any

import httpx2
import openai

from studio.llm.shapes import unbounded
from studio.llm.wire import Reply, Request, broken, refusal, tls
from studio.services import Service


class OpenAIWire:
    def __init__(self, provider: Service) -> None:
        self._provider = provider
        self._client = openai.AsyncOpenAI(
            api_key=provider.key or "none",
            base_url=provider.url,
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(verify=tls()),
        )
        self._completions = self._client.chat.completions

    async def stream(self, request: Request, reply: Reply, heard: Callable[[], None]) -> None:
        try:
            async with await self._completions.create(
                model=request.model,
                messages=[
                    {"role": "system", "content": request.system},
                    {"role": "user", "content": request.prompt},
                ],
                stream=True,
                stream_options={"include_usage": True},
                extra_body=self._options(request),
            ) as chunks:
                async for chunk in chunks:
                    heard()
                    if chunk.usage:
                        reply.input_tokens = chunk.usage.prompt_tokens
                        reply.output_tokens = chunk.usage.completion_tokens
                        cost = getattr(chunk.usage, "cost", None)
                        reply.cost_usd = cost if isinstance(cost, int | float) else None
                    for choice in chunk.choices or ():
                        reply.stop = reply.stop or choice.finish_reason
                        if choice.delta:
                            reply.text += choice.delta.content or ""
                            reply.stop = "refusal" if choice.delta.refusal else reply.stop
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after")
            raise refusal(error.status_code, error.body, wait) from None
        except (openai.APIConnectionError, httpx2.HTTPError, ValueError, TypeError) as error:
            raise broken(error) from None
        except openai.APIError as error:
            raise refusal(200, error.body, None) from None

    def _options(self, request: Request) -> dict[str, Any]:
        options: dict[str, Any] = {}
        openrouter = self._provider.name == "openrouter"
        # OpenAI refuses the older name for the limit, and some other servers know no other.
        if openrouter or (self._provider.named and "max_tokens" not in request.without):
            options["max_tokens"] = request.max_tokens
        if not openrouter:
            options["max_completion_tokens"] = request.max_tokens
        if "effort" not in request.without and openrouter:
            options["reasoning"] = {"effort": request.effort}
        elif "effort" not in request.without:
            options["reasoning_effort"] = request.effort
        if request.schema and "schema" not in request.without:
            schema = request.schema if self._provider.own_server else unbounded(request.schema)
            shape = {"name": schema["title"], "strict": True, "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": shape}
        return options

    async def close(self) -> None:
        await self._client.close()
