"""Running out of memory changes the cost of an update, never its result."""

import resource
import sys

import psutil
import pytest
import torch

from rollcall_worker.modeling.device import Device, pick_device
from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.training.budget import RowBudget
from rollcall_worker.training.trainer import Trainer
from tests.support.policies import tiny_policy
from tests.support.ranks import TWO_GROUPS, group
from tests.support.tiny_models import RECURRENT, tiny_model

MANY_TOKENS = group(range(1, 9), [(first,) * 60 for first in range(10, 30)])


def trainer_of(model, **options):
    trainer, warnings = Trainer(model, learning_rate=1e-2, **options), []
    trainer.warn = warnings.append
    return trainer, warnings


def flat(tensors):
    return torch.cat([each.detach().flatten() for each in tensors])


def weights(model):
    return flat(model.adapters.trained_parameters())


def gradients(model):
    return flat(each.grad for each in model.adapters.trained_parameters())


def fail_in_backward(model, error, longer_than):
    """In the last layer, so that the gradients of its other half are there already."""

    def fail(_gradient):
        raise error

    def plant(module, args, output):
        if output.requires_grad and output.shape[:-1].numel() > longer_than:
            output.register_hook(fail)

    model.network.get_decoder().layers[-1].input_layernorm.register_forward_hook(plant)


@pytest.mark.parametrize(
    ("architecture", "error"), [("llama", torch.OutOfMemoryError("CUDA")), (RECURRENT, MemoryError())]
)
def test_the_update_starts_over_in_smaller_rows_and_keeps_to_them(architecture, error):
    unbroken, model = tiny_policy(architecture), tiny_policy(architecture)
    trainer_of(unbroken)[0].accumulate_gradients(TWO_GROUPS)
    trainer, warnings = trainer_of(model, row_tokens=1000)
    fail_in_backward(model, error, longer_than=19)  # the longest trajectory

    report = trainer.accumulate_gradients(TWO_GROUPS)
    torch.testing.assert_close(gradients(model), gradients(unbroken), atol=1e-4, rtol=1e-3)
    given = len(warnings)
    assert given >= 2
    assert trainer.update(TWO_GROUPS).rows == report.rows > 2
    assert len(warnings) == given


def test_an_episode_that_cannot_fit_is_raised_with_the_weights_untouched():
    model = tiny_policy()
    before, (trainer, warnings) = weights(model), trainer_of(model)
    fail_in_backward(model, MemoryError(), longer_than=18)
    with pytest.raises(MemoryError):
        trainer.update(TWO_GROUPS)
    assert warnings
    assert torch.equal(weights(model), before)
    assert all(each.grad is None for each in model.adapters.trained_parameters())


def test_another_error_is_not_tried_again():
    model = tiny_policy()
    trainer, warnings = trainer_of(model)
    fail_in_backward(model, RuntimeError("shapes differ"), longer_than=19)
    with pytest.raises(RuntimeError, match="shapes differ"):
        trainer.update(TWO_GROUPS)
    assert warnings == []


def test_a_step_of_the_optimiser_is_not_tried_again(monkeypatch):
    steps = []

    def step(self):
        steps.append(self)
        raise MemoryError

    monkeypatch.setattr(torch.optim.AdamW, "step", step)
    with pytest.raises(MemoryError):
        trainer_of(tiny_policy())[0].update(TWO_GROUPS)
    assert len(steps) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_the_update_survives_an_allocation_that_really_fails(monkeypatch):
    model = tiny_policy(intermediate_size=8192)
    monkeypatch.setattr(RowBudget, "tokens_that_fit", lambda self: 10**6)  # an estimate that is far off
    trainer_of(model, row_tokens=100)[0].accumulate_gradients(MANY_TOKENS)
    expected, (trainer, warnings) = gradients(model), trainer_of(model)
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200_000_000, limits[1]))
    try:
        trainer.accumulate_gradients(MANY_TOKENS)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert warnings
    torch.testing.assert_close(gradients(model), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_update_survives_a_full_gpu(monkeypatch):
    device = pick_device()
    network = tiny_model(intermediate_size=2**15, head_dim=64, initializer_range=0.05)
    model = LanguageModel(network.to(device.torch_device, device.dtype), device)
    model.adapters.create_trained(rank=4, seed=0)
    monkeypatch.setattr(RowBudget, "tokens_that_fit", lambda self: 10**6)
    expected = trainer_of(model, row_tokens=100)[0].accumulate_gradients(MANY_TOKENS)
    trainer, warnings = trainer_of(model)
    device.release_memory()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 4e8) / device.total_bytes())
    try:
        report = trainer.accumulate_gradients(MANY_TOKENS)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert warnings
    assert report.gradient_norm == pytest.approx(expected.gradient_norm, rel=0.05)


def test_each_crash_halves_the_budget_except_in_deterministic_mode():
    model = tiny_policy()
    limits = [RowBudget(model, 400, crashes=crashes).limits(20) for crashes in range(3)]
    assert [each.row_tokens for each in limits] == [400, 200, 100]
    assert limits[2].stored_tokens == 0 < limits[1].stored_tokens
    after_crashes = RowBudget(model, deterministic=True, crashes=2).limits(20)
    assert after_crashes == RowBudget(model, deterministic=True).limits(20)


@pytest.mark.parametrize("deterministic", [True, False])
def test_only_in_deterministic_mode_the_limits_ignore_free_memory(monkeypatch, deterministic):
    budget = RowBudget(tiny_policy(), deterministic=deterministic)
    with_plenty = budget.limits(20)
    monkeypatch.setattr(Device, "free_bytes", lambda self: 10**6)
    assert (budget.limits(20) == with_plenty) == deterministic
