"""Which attempts of a group reach the update, and with what advantage."""

from collections.abc import Mapping, Sequence
from math import isclose
from statistics import fmean, pvariance


def group_advantages(rewards: Sequence[float | None], keep: int | None = None) -> dict[int, float]:
    """Reward minus the group's mean, by attempt. Empty if the group has nothing to teach.

    An attempt without a reward is in neither the mean nor the result. Nothing is divided by the
    spread, which would make a judge's noise weigh as much as a real difference.
    """
    graded = {attempt: reward for attempt, reward in enumerate(rewards) if reward is not None}
    # 0.1 + 0.2 against 0.3 is no difference to learn from.
    if not graded or isclose(min(graded.values()), max(graded.values()), rel_tol=1e-12):
        return {}
    if keep is not None and keep < len(graded):
        graded = {attempt: graded[attempt] for attempt in sorted(_widest_spread(graded, keep))}
    mean = fmean(graded.values())
    return {attempt: reward - mean for attempt, reward in graded.items()}


def _widest_spread(rewards: Mapping[int, float], size: int) -> list[int]:
    """The subset with the largest variance always consists of the lowest few and the highest few."""
    ranked = sorted(rewards, key=rewards.__getitem__)
    candidates = (ranked[:low] + ranked[len(ranked) - size + low :] for low in range(1, size))
    return max(candidates, key=lambda subset: pvariance([rewards[attempt] for attempt in subset]))
