"""The judge of a `score_model` grader: a model that this server serves, as one project sees it."""

import asyncio
from dataclasses import dataclass

from rollcall.calls import CallError, PermanentError, RejectedError
from rollcall.types.base import JsonObject
from rollcall.types.chat import ChatCompletionRequest
from rollcall_server import inference
from rollcall_server.store import Store
from rollcall_server.store.errors import RequestError


@dataclass(frozen=True, slots=True)
class ServedJudge:
    store: Store
    project_id: str

    async def complete(self, request: JsonObject) -> JsonObject:
        chat = ChatCompletionRequest.model_validate(request)
        seconds = self.store.settings.call_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await inference.complete(self.store, self.project_id, chat)
        except TimeoutError:
            raise CallError(f"no reply within {seconds:g} seconds") from None
        except RequestError as error:
            raise PermanentError(error.message) from error
        except inference.InferenceError as error:
            if error.status >= 500:
                raise CallError(error.message) from error
            # Only the messages differ from one sample to the next: one may be too long, and the next fit.
            raise (RejectedError if error.param == "messages" else PermanentError)(error.message) from error
