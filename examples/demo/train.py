"""Trains a tool-using agent with the stock `openai` client, and shows it before and after.

Start `rollcall serve` and `python warehouse.py`, set OPENAI_BASE_URL and OPENAI_API_KEY, and run this.
"""

import time
import warnings

import httpx
import typer
from openai import OpenAI
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table
from warehouse import make_tasks, to_jsonl

BASE_MODEL = "ibm-granite/granite-4.0-350m"

warnings.simplefilter("ignore", DeprecationWarning)  # the client warns that OpenAI's own service has closed
client, console = OpenAI(), Console(markup=False, highlight=False, soft_wrap=True)


def main(tools: str = "http://127.0.0.1:8100", seed: int = 0, steps: int = 4):
    def upload(split, size):
        content = to_jsonl(make_tasks(split, size, seed))
        return client.files.create(file=(f"{split}.jsonl", content), purpose="fine-tune").id

    job = client.fine_tuning.jobs.create(
        model=BASE_MODEL,
        training_file=upload("train", 64),
        validation_file=upload("valid", 32),
        suffix="demo",
        seed=seed,
        method={
            "type": "reinforcement",
            "reinforcement": {
                "tools": [{"name": "get_stock", "server_url": f"{tools}/get_stock"}],
                "grader": {"type": "endpoint", "name": "right_count", "url": f"{tools}/grade"},
                "max_episode_steps": 4,
                "hyperparameters": {
                    "max_steps": steps,
                    "eval_interval": steps,
                    "eval_samples": 1,
                    "max_completion_tokens": 48,
                },
            },
        },
    )
    try:
        job, metrics = follow(job, steps)
    except KeyboardInterrupt:  # a job outlives its script, unless it is cancelled
        job = client.fine_tuning.jobs.cancel(job.id)
    if job.status != "succeeded":
        raise SystemExit(f"The job ended as {job.status}.")

    for task in make_tasks("unseen", 2, seed):
        console.print(f"\n{task['messages'][-1]['content']} (The right count is {task['stock']['count']}.)")
        for label, model in [("Before", BASE_MODEL), ("After", job.fine_tuned_model)]:
            console.print(label, style="bold")
            ask(model, task, f"{tools}/get_stock")
    show_table(metrics[0], metrics[-1])
    console.print(f"The trained model is {job.fine_tuned_model}")


def follow(job, steps):
    """Prints the job's events until it ends. Returns it, with each step's metrics."""
    events = []
    with Progress(*Progress.get_default_columns()[:3], TimeElapsedColumn(), console=console) as progress:
        bar = progress.add_task("Training", total=steps)
        while job.status not in ("succeeded", "failed", "cancelled"):
            time.sleep(1)
            job = client.fine_tuning.jobs.retrieve(job.id)
            oldest_first = list(client.fine_tuning.jobs.list_events(job.id, limit=100))[::-1]
            for event in oldest_first[len(events) :]:
                events.append(event)
                console.print(event.message, style={"warn": "yellow", "error": "red"}.get(event.level))
                if event.type == "metrics":
                    progress.update(bar, completed=event.data["step"])
    return job, [event.data for event in events if event.type == "metrics"]


def ask(model, task, tool_url):
    """The usual agent loop: ask, run the calls, and send their results back."""
    messages = list(task["messages"])
    for _ in range(4):
        reply = client.chat.completions.create(
            model=model, messages=messages, tools=task["tools"], temperature=0, max_completion_tokens=48
        )
        message = reply.choices[0].message
        if not message.tool_calls:
            console.print(f"  {message.content}")
            return
        messages.append(message)
        for call in message.tool_calls:
            result = httpx.post(tool_url, json={**call.function.to_dict(), "item": task}, trust_env=False)
            output = result.json()["output"] if result.is_success else "Error: the call is not valid."
            console.print(f"  {call.function.name} {call.function.arguments} -> {output}", style="dim")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output})


def show_table(before, after):
    table = Table("Held-out tasks", "Before", "After")
    table.add_row("Accuracy", *(f"{step['full_valid_mean_reward']:.0%}" for step in (before, after)))
    for label, key in [("Tool calls a task", "tool_calls"), ("Tokens written a task", "completion_tokens")]:
        values = (step["usage"]["samples"][f"valid_{key}_mean"] for step in (before, after))
        table.add_row(label, *(f"{value:.1f}" for value in values))
    console.print("", table)


if __name__ == "__main__":
    typer.run(main)
