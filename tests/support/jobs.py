"""Plays the worker's part against the store, with a few bytes in place of an adapter."""

from pathlib import Path
from tempfile import TemporaryDirectory

from rollcall.types.rollouts import RolloutRecord, RolloutUsage
from rollcall_server.store import queue
from rollcall_server.store.attempts import JobAttempt


def start_training(store):
    """Takes the oldest new job through validation. Returns the training attempt and its lease."""
    lease = queue.claim(store, "validate")
    JobAttempt(store, lease.work_id, lease.attempt).enqueue()
    queue.release(store, lease)
    return claim_training(store)


def claim_training(store):
    lease = queue.claim(store, "train")
    return JobAttempt(store, lease.work_id, lease.attempt), lease


def judged_by(model):
    return {
        "grader": {"type": "score_model", "model": model, "input": [{"role": "user", "content": "Grade it."}]}
    }


def rollout(step, split="train", **fields):
    usage = RolloutUsage(
        prompt_tokens=5, completion_tokens=2, reasoning_tokens=0, total_tokens=7, tool_calls=0, turns=1
    )
    defaults = {
        "trace_id": f"trace_{step}",
        "item_index": 0,
        "item": {"answer": "4"},
        "messages": [{"role": "assistant", "content": "4"}],
        "reward": 1.0,
        "rewards": {"string_check": 1.0},
        "stop_reason": "answered",
    }
    return RolloutRecord(step=step, split=split, usage=usage, **defaults | fields)


def commit(attempt, step, valid_reward=None, rollouts=None, **metrics):
    """A training step that has a validation reward is a checkpoint."""
    if valid_reward is not None:
        metrics["full_valid_mean_reward"] = valid_reward
    with TemporaryDirectory() as folder:
        state = Path(folder)
        (state / "adapter").mkdir()
        (state / "adapter" / "weights").write_text(f"weights {step}")
        (state / "optimizer").write_text(f"optimizer {step}")
        attempt.commit_step(
            step,
            message=f"Step {step}",
            metrics=metrics,
            rollouts=[rollout(step)] if rollouts is None else rollouts,
            state=state,
            checkpoint=valid_reward is not None and step > 0,
            trained_tokens=100 * step,
            estimated_finish=2_000_000_000,
        )


def stored_job_files(store):
    """The content of every file that jobs keep in the storage."""
    return sorted(b"".join(store.blobs.stream(blob)).decode() for blob in store.blobs.walk("jobs"))
