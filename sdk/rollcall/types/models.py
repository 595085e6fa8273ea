"""Base models, tuned models and checkpoints, as the models routes list them."""

from typing import Literal

from rollcall.types.common import Resource


class Model(Resource):
    object: Literal["model"] = "model"
    created: int
    owned_by: str
