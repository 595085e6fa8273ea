from hypothesis import given, settings
from hypothesis import strategies as st

from rollcall_worker.training.balancing import deal
from rollcall_worker.training.packing import pack
from tests.support.ranks import group

tails = st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=20), min_size=1, max_size=6)
groups = st.builds(group, st.lists(st.integers(1, 9), min_size=1, max_size=30), tails)


def loads(shares):
    return [sum(map(len, rows)) for rows in shares]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(groups, min_size=1, max_size=4), st.integers(1, 200), st.integers(1, 5), st.booleans())
def test_each_trajectory_is_dealt_once_and_no_rank_is_a_row_ahead(groups, row_tokens, ranks, as_tree):
    trajectories = [each for attempts in groups for each in attempts]
    shares = deal(trajectories, row_tokens, ranks, as_tree=as_tree)
    rows = [row for share in shares for row in share]
    assert len(shares) == ranks
    assert sorted(id(each) for row in rows for each in row.trajectories) == sorted(map(id, trajectories))
    assert all(len(row) <= max(row_tokens, *(len(each.inputs) for each in row.trajectories)) for row in rows)
    assert max(loads(shares)) - min(loads(shares)) <= max(map(len, rows))
    assert max(loads(shares)) <= sum(map(len, pack(trajectories, row_tokens, as_tree=as_tree)))


def test_one_group_is_split_over_all_ranks_with_its_prompt_repeated():
    attempts = group(range(20), [(first,) * 101 for first in range(8)])
    assert loads(deal(attempts, 10_000, 4, as_tree=True)) == [220] * 4


def test_attempts_that_share_all_their_inputs_are_not_split():
    attempts = group(range(50), [(first,) for first in range(8)])
    assert loads(deal(attempts, 10_000, 2, as_tree=True)) == [50, 0]
