"""What a check says."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"
