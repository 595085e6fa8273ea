import pytest

from rollcall.types.jobs import Reinforcement
from rollcall_worker.job.plan import Circumstances, Plan, resolve
from rollcall_worker.job.schedule import Schedule
from tests.support.coin_agent import WANTS_HEADS


def plan_for(rows=100, on_gpu=False, context_length=32768, **hyperparameters):
    method = Reinforcement.model_validate({"grader": WANTS_HEADS, "hyperparameters": hyperparameters})
    given = Circumstances(
        training_rows=rows,
        validation_rows=10,
        longest_prompt=500,
        context_length=context_length,
        on_gpu=on_gpu,
    )
    return resolve(method, given)


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("rows", [1, 3, 100, 10**6])
def test_auto_gives_a_job_of_several_steps_that_can_be_echoed(rows, on_gpu):
    plan = plan_for(rows, on_gpu, context_length=2048)
    assert plan.total_steps(rows) >= 10
    assert plan.max_episode_tokens == 2048
    assert Plan.from_wire(plan.to_wire()) == plan


def test_max_steps_and_n_epochs_both_bound_a_job():
    assert plan_for(8, batch_size=4, max_steps=50).total_steps(8) == 50
    assert plan_for(8, batch_size=4, max_steps=50, n_epochs=3).total_steps(8) == 6


def test_each_epoch_visits_every_task_once_in_an_order_of_its_own():
    batches = list(iter(Schedule(rows=10, epochs=2, batch_size=4, seed=0).next_batch, []))
    assert list(map(len, batches)) == [4, 4, 2, 4, 4, 2]
    first, second = ([index for batch in epoch for index in batch] for epoch in (batches[:3], batches[3:]))
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second
