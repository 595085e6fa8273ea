"""/v1/models. An id may hold slashes."""

from fastapi import APIRouter

from rollcall.types.common import Deleted, Page
from rollcall.types.models import Model
from rollcall_server.api.auth import AppStore, ProjectId
from rollcall_server.store import models

router = APIRouter(prefix="/models", tags=["Models"])


@router.get("")
def list_models(store: AppStore, project_id: ProjectId) -> Page[Model]:
    """Tuned models, kept checkpoints and the base models in use, all on one page."""
    return Page.of(models.list_all(store, project_id), has_more=False)


@router.get("/{model:path}")
def retrieve_model(store: AppStore, project_id: ProjectId, model: str) -> Model:
    return models.get(store, project_id, model)


@router.delete("/{model:path}")
def delete_model(store: AppStore, project_id: ProjectId, model: str) -> Deleted:
    """An unfinished job that goes on from the model is not affected."""
    models.delete(store, project_id, model)
    return Deleted(id=model, object="model")
