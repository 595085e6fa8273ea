"""The model under training: where it goes, how it is loaded, and its trainer."""

from dataclasses import dataclass

from rollcall_server.settings import Settings
from rollcall_server.store.attempts import JobInput
from rollcall_worker import hub
from rollcall_worker.job.plan import Plan
from rollcall_worker.job.progress import ADAPTER_FOLDER, OPTIMIZER_FILE
from rollcall_worker.modeling.device import Device, pick_device
from rollcall_worker.modeling.model import LanguageModel, load_model
from rollcall_worker.training.trainer import Trainer

_MEMORY_OVER_WEIGHTS = 1.25  # the least that leaves room for a cache and a row's activations


@dataclass(frozen=True, slots=True)
class Placement:
    device: Device  # of this process
    ranks: int = 1
    is_sharded: bool = False  # then this process cannot run the model alone, and so cannot sample


def place(settings: Settings, base: hub.ModelInfo) -> Placement:
    """Raises ModelUnavailable if too little memory is free."""
    device = pick_device(settings.device)
    hub.check_fits(base, _MEMORY_OVER_WEIGHTS * device.dtype.itemsize, device.free_bytes(), device.name)
    return Placement(device)


def load_policy(base: hub.ModelInfo, placement: Placement) -> LanguageModel:
    """Takes a model whose weights have been fetched."""
    return load_model(base.folder, placement.device)


def make_trainer(settings: Settings, job: JobInput, plan: Plan, model: LanguageModel) -> Trainer:
    if start := job.resume.folder / ADAPTER_FOLDER if job.resume else job.parent_adapter:
        model.adapters.load_trained(start)
    else:
        model.adapters.create_trained(plan.lora_rank, job.seed)
    # The KL term holds the policy to the model that the job was given.
    reference = (
        model.adapters.load_frozen(job.parent_adapter) if job.parent_adapter and plan.kl_coef else None
    )
    trainer = Trainer(
        model,
        learning_rate=plan.effective_learning_rate,
        temperature=plan.temperature,
        kl_coef=plan.kl_coef,
        reference=reference,
        row_tokens=settings.row_tokens,
    )
    if job.resume:
        trainer.load_state(job.resume.folder / OPTIMIZER_FILE)
    return trainer
