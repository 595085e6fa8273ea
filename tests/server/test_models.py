import openai
import pytest

from rollcall.types.jobs import Hyperparameters
from rollcall_server.store import models, servers
from rollcall_server.store.errors import RequestError
from tests.support.api import BASE_MODEL, running_api, wait_until
from tests.support.jobs import commit, judged_by, start_training, stored_job_files


def train(api, model=BASE_MODEL):
    job = api.create_job(model=model)
    attempt, _ = start_training(api.store)
    attempt.record_plan(Hyperparameters(), 2, "abc123")
    commit(attempt, 1, valid_reward=0.5)
    commit(attempt, 2)
    attempt.succeed()
    return api.client.fine_tuning.jobs.retrieve(job.id).fine_tuned_model


def weights(api, model):
    adapter = models.resolve(api.store, api.project_id, model).adapter
    return (api.store.blobs.local_path(adapter) / "weights").read_text()


def local_model(folder):
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    return str(folder)


@pytest.mark.parametrize("local", [False, True])
def test_tuned_models_are_listed_resolved_and_deleted_one_by_one(api, tmp_path, local):
    client = api.strict_client
    base = local_model(tmp_path / "models" / "tiny") if local else BASE_MODEL
    tuned = train(api, base)
    first, last = f"{tuned}:ckpt-step-1", f"{tuned}:ckpt-step-2"
    listed = client.models.list().data
    assert [model.id for model in listed] == [tuned, last, first, base]
    assert [client.models.retrieve(model.id) for model in listed] == listed
    resolved = models.resolve(api.store, api.project_id, first)
    assert (resolved.base, resolved.revision) == (base, "abc123")
    assert [weights(api, model) for model in (first, last, tuned)] == ["weights 1", "weights 2", "weights 2"]

    assert client.models.delete(last).deleted
    assert weights(api, tuned) == "weights 2"
    client.models.delete(tuned)
    assert stored_job_files(api.store) == ["weights 1"]
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve(tuned)
    with pytest.raises(openai.BadRequestError, match="base model"):
        client.models.delete(base)


def test_a_deleted_parent_is_kept_for_the_job_that_goes_on_from_it(api):
    parent = f"{train(api)}:ckpt-step-1"
    job = api.create_job(model=parent)
    api.client.models.delete(parent)

    loaded = start_training(api.store)[0].load()
    assert (job.model, loaded.base_model, loaded.base_revision) == (parent, BASE_MODEL, "abc123")
    assert (loaded.parent_adapter / "weights").read_text() == "weights 1"
    api.client.fine_tuning.jobs.cancel(job.id)
    assert stored_job_files(api.store) == ["weights 2"]


def test_a_judge_cannot_be_deleted_while_its_job_is_unfinished(api):
    judge = train(api)
    job = api.create_job(judged_by(judge))
    with pytest.raises(openai.BadRequestError, match=job.id):
        api.client.models.delete(judge)
    api.client.fine_tuning.jobs.cancel(job.id)
    assert api.client.models.delete(judge).deleted


def test_only_a_model_folder_under_model_dirs_is_a_local_model(api, tmp_path, monkeypatch):
    outside = local_model(tmp_path / "models-private" / "tiny")
    local_model(tmp_path / "models" / "tiny")
    (tmp_path / "models" / "link").symlink_to(outside)
    monkeypatch.chdir(tmp_path)
    codes = {
        outside: "model_path_not_allowed",
        f"{tmp_path}/models/../models-private/tiny": "model_path_not_allowed",
        f"{tmp_path}/models/link": "model_path_not_allowed",
        "models-private/tiny": "model_path_not_allowed",
        f"{tmp_path}/models/absent": "model_not_found",
        f"{tmp_path}/models/\x00": "invalid_model",
        f"{tmp_path}/models/{'x' * 300}": "invalid_model",
        "acme/a/b": "invalid_model",
        "acme/tiny model": "invalid_model",
        "": "invalid_model",
    }
    for model, code in codes.items():
        with pytest.raises(RequestError) as refusal:
            models.resolve(api.store, api.project_id, model)
        assert refusal.value.code == code, model
    assert models.resolve(api.store, api.project_id, "./models/tiny/").base == f"{tmp_path}/models/tiny"


def test_a_server_with_the_model_loaded_is_preferred(api):
    assert servers.find(api.store, "acme/a") is None
    for name in "ab":
        servers.register(api.store, f"http://{name}", "old", [])
        servers.register(api.store, f"http://{name}", name, [f"acme/{name}"])
    assert servers.find(api.store, "acme/a") == servers.Server("http://a", "a")
    assert [model.id for model in api.client.models.list()] == ["acme/a", "acme/b"]
    servers.unregister(api.store, "http://a")
    assert servers.find(api.store, "acme/a").url == "http://b"


def test_a_silent_server_is_forgotten(tmp_path, new_backend):
    with running_api(tmp_path, lease_seconds=0.05, **new_backend()) as api:
        servers.register(api.store, "http://a", "a", ["acme/a"])
        wait_until(lambda: servers.find(api.store, "acme/a") is None)
        assert api.client.models.list().data == []
