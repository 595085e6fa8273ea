"""A stock room: its tasks, its tool and its grader.

Asked for a part by name, the tool answers with a note that gives the part's code. Only the code gets
the count. A small model tends to give up at the note, and has to learn to call again.

`python warehouse.py [PORT]` writes train.jsonl and valid.jsonl, and serves the tool and the grader.
"""

import json
import random
import re
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI

# No part is in two lists, so validation and the last questions are about parts that training never saw.
PARTS = {
    "train": "bolts nails screws hinges washers valves fuses cables clamps gears pumps belts",
    "valid": "filters springs hooks pipes tiles bricks lamps locks",
    "unseen": "magnets rivets drills saws",
}
NOTES = ["Unknown item. Did you mean {code}?", "Look under {code}."]
GET_STOCK = {
    "type": "function",
    "function": {
        "name": "get_stock",
        "description": "Get the stock count of an item.",
        "parameters": {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]},
    },
}

app = FastAPI()


@app.post("/get_stock")
def get_stock(call: dict) -> dict:
    """`item` is the task's whole row, so this server needs no database."""
    stock = call["item"]["stock"]
    wanted = str(json.loads(call["arguments"]).get("item")).lower()
    if wanted == stock["code"].lower():
        return {"output": json.dumps({"count": stock["count"]})}
    if wanted.rstrip("s") == stock["part"].rstrip("s"):
        return {"output": stock["note"]}
    return {"output": "Not found."}


@app.post("/grade")
def grade(request: dict) -> dict:
    """Any wording is right that gives the count and no other, so no reward comes from form."""
    counts = set(re.findall(r"\b\d{3}\b", request["sample"]["output_text"]))
    return {"score": float(counts == {str(request["item"]["stock"]["count"])})}


def make_tasks(split: str, size: int, seed: int = 0) -> list[dict]:
    draw = random.Random(f"{split}:{seed}")
    tasks = []
    for _ in range(size):
        part, code = draw.choice(PARTS[split].split()), f"{draw.choice('ABCDEFGH')}{draw.randint(1, 9)}"
        note, count = draw.choice(NOTES).format(code=code), draw.randint(100, 999)
        messages = [
            {"role": "developer", "content": "Use the tool, then answer in one short sentence."},
            {"role": "user", "content": f"How many {part} are in stock?"},
        ]
        stock = {"part": part, "code": code, "note": note, "count": count}
        tasks.append({"messages": messages, "tools": [GET_STOCK], "stock": stock})
    return tasks


def to_jsonl(tasks: list[dict]) -> bytes:
    return "".join(json.dumps(task) + "\n" for task in tasks).encode()


if __name__ == "__main__":
    Path("train.jsonl").write_bytes(to_jsonl(make_tasks("train", 64)))
    Path("valid.jsonl").write_bytes(to_jsonl(make_tasks("valid", 32)))
    uvicorn.run(app, port=int(sys.argv[1]) if sys.argv[1:] else 8100, access_log=False)
