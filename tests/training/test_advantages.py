from itertools import combinations
from statistics import pvariance

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollcall_worker.training.advantages import group_advantages


def test_an_absent_reward_is_in_neither_the_mean_nor_the_update():
    assert group_advantages([1, None, 0]) == {0: 0.5, 2: -0.5}
    assert group_advantages([-1, None, -3]) == {0: 1, 2: -1}


@pytest.mark.parametrize("rewards", [[0.35] * 8, [0.1 + 0.2, 0.3], [1.0], [None, None], [0.7, None]])
def test_a_group_without_variance_never_reaches_the_update(rewards):
    assert group_advantages(rewards) == {}


def test_advantages_are_on_the_scale_of_the_rewards():
    assert group_advantages([0] + [0.95] * 7)[0] == pytest.approx(-0.95 * 7 / 8)
    assert group_advantages([0.5, 0.500001])[1] == pytest.approx(5e-7)


@settings(max_examples=200, derandomize=True)
@given(
    st.lists(st.integers(-5, 5), min_size=2, max_size=8).filter(lambda r: len(set(r)) > 1), st.integers(2, 8)
)
def test_down_sampling_keeps_the_subset_with_the_largest_variance(rewards, keep):
    kept, size = group_advantages(rewards, keep), min(keep, len(rewards))
    assert len(kept) == size
    assert pvariance([rewards[attempt] for attempt in kept]) == max(
        map(pvariance, combinations(rewards, size))
    )
    assert sum(kept.values()) == pytest.approx(0)
