"""An inference server for the API of `tests.support.api`, and ways to decide what it samples."""

import asyncio
import threading
from contextlib import contextmanager

from rollcall_server.store import servers
from rollcall_worker.sampling.protocol import Token
from rollcall_worker.serving.server import InferenceServer
from tests.support.api import wait_until
from tests.support.jobs import start_training

QUESTION = [{"role": "user", "content": "When is high tide in Brest?"}]
TIDE_TOOL = {
    "type": "function",
    "function": {
        "name": "tide",
        "description": "The next high tide.",
        "parameters": {
            "type": "object",
            "properties": {"port": {"enum": ["Brest", "Cork"]}},
            "required": ["port"],
        },
    },
}


@contextmanager
def inference_thread(store):
    """The real server in this process, where a test can patch its parts."""
    server = InferenceServer(store)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        wait_until(lambda: servers.find(store, ""))
        yield
    finally:
        server.stop()
        thread.join()


def tuned_model(api, base, state):
    """Ends a job after one step that saved `state`, a folder with `adapter/`. Returns the job."""
    job = api.create_job(model=base)
    attempt, _ = start_training(api.store)
    attempt.commit_step(
        1,
        message="",
        metrics={},
        rollouts=[],
        state=state,
        checkpoint=True,
        trained_tokens=1,
        estimated_finish=0,
    )
    attempt.succeed()
    return api.client.fine_tuning.jobs.retrieve(job.id)


class Script:
    """Stands in for `LocalSampler.sample`, for what a model with random weights would never write."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        self.requests = []
        self.open_requests = 0
        self._turns = []

    def say(self, *turns, then=None):
        """One text for each request, the last repeated. `then` is awaited where a turn would go on."""
        self._turns, self._then = list(turns), then

    def prompt(self, index=-1):
        return self.tokenizer.decode(self.requests[index].prompt)

    async def sample(self, request):
        self.requests.append(request)
        text = self._turns.pop(0) if len(self._turns) > 1 else self._turns[0]
        self.open_requests += 1
        try:
            for token_id in self.tokenizer.encode(text)[: request.max_tokens]:
                await asyncio.sleep(0)
                yield Token(token_id, -1.0)
            if self._then:
                await self._then()
        finally:
            self.open_requests -= 1
