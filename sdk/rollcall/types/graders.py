"""Graders as a client writes them, the URL and headers of a user's server, and the grader routes."""

import json
import re
from typing import Annotated, Any, Literal, Self

import httpx
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    SecretStr,
    SerializationInfo,
    model_validator,
)

from rollcall import jsontext
from rollcall.templates import Variable, variables
from rollcall.types.base import JsonObject, Reply, Request
from rollcall.types.common import FieldError

MASK = "**********"
# Header values are dumped as MASK, except by `model_dump(mode="json", context=REVEAL_SECRETS)`.
REVEAL_SECRETS = {"reveal_secrets": True}

_HEADERS_SET_BY_ROLLCALL = {"accept-encoding", "connection", "content-length", "host", "transfer-encoding"}


def _check_url(text: str) -> str:
    try:
        url = httpx.URL(text)
        valid = url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 65536)
    except (httpx.InvalidURL, UnicodeError):
        valid = False
    if not valid or re.search(r"\s", text):
        raise ValueError("must be an http or https URL, such as https://example.com/path")
    if url.userinfo:
        raise ValueError(
            "must not hold a user name or password. Put credentials in headers, which are masked"
        )
    return text


def _check_headers(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ValueError(f"{name!r} is not a valid header name")
        if name.lower() in _HEADERS_SET_BY_ROLLCALL:
            raise ValueError(f"Rollcall sets the header {name} itself. Remove it")
        secret = value.get_secret_value()
        if not (secret.isascii() and secret.isprintable()) or secret != secret.strip():
            raise ValueError(f"the value of {name} must be one line of ASCII, with no space at either end")
    return headers


def refuse_masked(headers: dict[str, SecretStr], param: str) -> None:
    """For headers that are to be sent. Replies hold the same types, so `Headers` has to take a mask."""
    for name, value in headers.items():
        if value.get_secret_value() == MASK:
            raise FieldError(f"{param}.{name}", "this is the mask that replies show. Give the real value")


def _dump_headers(headers: dict[str, SecretStr], info: SerializationInfo) -> dict[str, str]:
    reveal = info.context == REVEAL_SECRETS
    return {name: value.get_secret_value() if reveal else MASK for name, value in headers.items()}


def _check_template(template: str) -> str:
    if jsontext.clean(template) != template:
        raise ValueError("must not hold NUL or half of a surrogate pair")
    variables(template)
    return template


def _check_item(item: JsonObject) -> JsonObject:
    jsontext.parse(json.dumps(item))  # as strictly as a row of a file
    return item


HttpUrl = Annotated[str, AfterValidator(_check_url)]
Headers = Annotated[
    dict[str, SecretStr], AfterValidator(_check_headers), PlainSerializer(_dump_headers, when_used="json")
]
Template = Annotated[str, AfterValidator(_check_template)]


class BaseGrader(Request):
    pass_threshold: float | None = Field(None, description="The lowest reward that counts as correct.")

    def templates(self) -> list[str]:
        return []

    def item_variables(self) -> list[Variable]:
        """What every row must hold for this grader."""
        found = (variable for template in self.templates() for variable in variables(template))
        return [variable for variable in dict.fromkeys(found) if variable.namespace == "item"]

    def top_reward(self) -> float:
        return 1.0

    def is_correct(self, reward: float) -> bool:
        return reward >= (self.top_reward() if self.pass_threshold is None else self.pass_threshold)


class StringCheckGrader(BaseGrader):
    type: Literal["string_check"]
    name: str = Field("string_check", min_length=1)
    input: Template
    reference: Template
    operation: Annotated[
        Literal["eq", "ne", "like", "ilike"], BeforeValidator(lambda name: "ne" if name == "neq" else name)
    ]

    def templates(self) -> list[str]:
        return [self.input, self.reference]


class JudgeText(Request):
    type: Literal["input_text", "output_text"]
    text: str


class JudgeMessage(Request):
    type: Literal["message"] = "message"
    role: Literal["system", "developer", "user", "assistant"]
    content: str | JudgeText | list[str | JudgeText]

    @model_validator(mode="before")
    @classmethod
    def _check_content(cls, data: Any) -> Any:
        # Checked ahead of the union, which would report one fault once for each of its members.
        content = data.get("content") if isinstance(data, dict) else None
        for part in content if isinstance(content, list) else [content]:
            if isinstance(part, dict):
                if part.get("type") not in ("input_text", "output_text"):
                    raise ValueError("a judge reads only text: use a string, input_text or output_text")
                part = part.get("text")
            if isinstance(part, str):
                _check_template(part)
        return data

    def templates(self) -> list[str]:
        parts = self.content if isinstance(self.content, list) else [self.content]
        return [part if isinstance(part, str) else part.text for part in parts]


class JudgeSamplingParams(Request):
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    max_completions_tokens: int | None = Field(None, ge=1)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None


class ScoreModelGrader(BaseGrader):
    type: Literal["score_model"]
    name: str = Field("score_model", min_length=1)
    model: str = Field(min_length=1, description="The judge: any model that this server serves.")
    input: list[JudgeMessage] = Field(min_length=1)
    range: list[float] = Field([0.0, 1.0], min_length=2, max_length=2)
    sampling_params: JudgeSamplingParams = JudgeSamplingParams()

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        low, high = self.range
        if low >= high:
            raise ValueError("range must be [lowest, highest], such as [0, 1]")
        if self.pass_threshold is not None and self.pass_threshold > high:
            raise ValueError(f"no reward can reach pass_threshold, because range ends at {high:g}")
        return self

    def templates(self) -> list[str]:
        return [template for message in self.input for template in message.templates()]

    def top_reward(self) -> float:
        return self.range[1]


class EndpointGrader(BaseGrader):
    type: Literal["endpoint"]
    name: str = Field("endpoint", min_length=1)
    url: HttpUrl
    headers: Headers = Field(default_factory=dict)
    rate_limit: float | None = Field(None, gt=0, description="Requests a second, retries included.")


def _refuse_other_types(data: Any) -> Any:
    if isinstance(data, dict) and data.get("type") not in ("string_check", "score_model", "endpoint"):
        problem = (
            f"the grader type {data['type']!r} is not supported" if "type" in data else "type is missing"
        )
        raise ValueError(f"{problem}. Use string_check, score_model or endpoint")
    return data


Grader = Annotated[
    StringCheckGrader | ScoreModelGrader | EndpointGrader,
    Field(discriminator="type"),
    BeforeValidator(_refuse_other_types),
]


class GraderValidation(Request):
    grader: Grader


class GraderRunRequest(Request):
    grader: Grader
    model_sample: str
    item: Annotated[JsonObject, AfterValidator(_check_item)] = Field(default_factory=dict)
    trace_id: str | None = None

    @model_validator(mode="after")
    def _has_real_headers(self) -> Self:
        if isinstance(self.grader, EndpointGrader):
            refuse_masked(self.grader.headers, "grader.headers")
        return self


class GraderErrors(Reply):
    formula_parse_error: bool = False
    invalid_variable_error: bool = False
    invalid_variable_error_details: str | None = None
    sample_parse_error: bool = False
    sample_parse_error_details: str | None = None
    other_error: bool = False
    truncated_observation_error: bool = False
    unresponsive_reward_error: bool = False
    model_grader_parse_error: bool = False
    model_grader_parse_error_details: str | None = None
    model_grader_refusal_error: bool = False
    model_grader_refusal_error_details: str | None = None
    model_grader_server_error: bool = False
    model_grader_server_error_details: str | None = None
    model_grader_exceeded_max_tokens_error: bool = False
    python_grader_runtime_error: bool = False
    python_grader_runtime_error_details: str | None = None
    python_grader_server_error: bool = False
    python_grader_server_error_type: str | None = None
    endpoint_grader_server_error: bool = False
    endpoint_grader_server_error_details: str | None = None
    endpoint_grader_internal_error: bool = False
    endpoint_grader_internal_error_details: str | None = None
    endpoint_grader_safety_check_error: bool = False


class JudgeUsage(Reply):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    cached_tokens: int = 0


class GraderRunMetadata(Reply):
    name: str
    type: str
    execution_time: float
    scores: dict[str, float]
    token_usage: int | None
    sampled_model_name: str | None
    errors: GraderErrors


class GraderRun(Reply):
    reward: float
    sub_rewards: dict[str, float]
    model_grader_token_usage_per_model: dict[str, JudgeUsage]
    metadata: GraderRunMetadata
