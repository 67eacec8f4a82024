from collections.abc import Callable

import anthropic
import httpx2
from anthropic.types import OutputConfigParam

from studio.llm.shapes import unbounded
from studio.llm.wire import Reply, Request, broken, refusal, tls
from studio.services import Service


class AnthropicWire:
    def __init__(self, provider: Service) -> None:
        # Always with a key: without one, the SDK looks for credentials of its own.
        self._client = anthropic.AsyncAnthropic(
            api_key=provider.key or "none",
            base_url=provider.url,
            max_retries=0,
            timeout=None,
            http_client=anthropic.DefaultAsyncHttpxClient(verify=tls()),
        )
        self._messages = self._client.messages

    async def stream(self, request: Request, reply: Reply, heard: Callable[[], None]) -> None:
        config: OutputConfigParam = {}
        if "effort" not in request.without:
            config["effort"] = request.effort
        if request.schema and "schema" not in request.without:
            config["format"] = {"type": "json_schema", "schema": unbounded(request.schema)}
        try:
            async with await self._messages.create(
                model=request.model,
                system=request.system,
                messages=[{"role": "user", "content": request.prompt}],
                max_tokens=request.max_tokens,
                output_config=config or anthropic.omit,
                stream=True,
            ) as events:
                async for event in events:
                    heard()
                    if event.type == "message_start" and (usage := event.message.usage):
                        cached = usage.cache_read_input_tokens or 0
                        reply.input_tokens = (usage.input_tokens or 0) + cached
                    elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                        reply.text += event.delta.text
                    elif event.type == "message_delta":
                        reply.stop = event.delta.stop_reason
                        if event.usage:
                            reply.output_tokens = event.usage.output_tokens
                            reply.input_tokens = event.usage.input_tokens or reply.input_tokens
        except anthropic.APIStatusError as error:
            spent = isinstance(error, anthropic.EnforcedSpendLimitReachedError)
            wait = error.response.headers.get("retry-after")
            raise refusal(error.status_code, error.body, wait, spent) from None
        except (anthropic.APIError, httpx2.HTTPError, ValueError) as error:
            raise broken(error) from None

    async def close(self) -> None:
        await self._client.close()
