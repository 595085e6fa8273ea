import asyncio
import gc
import json
import weakref

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForImageTextToText

from rollcall_worker.modeling import device
from rollcall_worker.modeling.device import CPU, Device, pick_device
from rollcall_worker.modeling.model import LanguageModel, UnsupportedModel, load_model
from rollcall_worker.sampling.local import LocalSampler
from rollcall_worker.training.trainer import Trainer
from tests.support.policies import own_logprobs, request, sample_all, tiny_policy, trajectory_of
from tests.support.tiny_models import ARCHITECTURES, RECURRENT, tiny_model

PROMPT = list(range(1, 20))


def train_one_step(model):
    model.adapters.create_trained(rank=4, seed=0)
    replies = sample_all(LocalSampler(model), [request(PROMPT, seed=seed) for seed in range(2)])
    trajectories = [
        trajectory_of(PROMPT, tokens, sign) for tokens, sign in zip(replies, (1, -1), strict=True)
    ]
    return Trainer(model, learning_rate=1e-3).update(trajectories)


@pytest.mark.parametrize("architecture", ["gemma2", "cohere", "granitemoehybrid"])
def test_the_head_scales_and_caps_as_the_model_does(architecture):
    model = LanguageModel(tiny_model(architecture, initializer_range=1.0), share_prefixes=False)
    token_ids = torch.tensor([PROMPT])
    hidden = model.forward_padded(token_ids, torch.ones_like(token_ids)).last_hidden_state[0]
    own = model.network(input_ids=token_ids).logits[0]
    torch.testing.assert_close(model.head(hidden), own)
    assert (model.network.lm_head(hidden) - own).abs().max() > 1


def test_a_model_that_changes_its_logits_in_an_unknown_way_is_refused():
    network = tiny_model()
    network.register_forward_hook(lambda module, inputs, output: setattr(output, "logits", output.logits * 2))
    with pytest.raises(UnsupportedModel, match="changes its logits"):
        LanguageModel(network)


def test_a_model_whose_layers_mix_neighbours_takes_the_plain_path():
    network = tiny_model()
    network.model.layers[0].mlp.register_forward_hook(lambda module, inputs, output: output.cumsum(1))
    model = LanguageModel(network)
    assert model.tree_layout is None
    assert "differs" in model.plain_path_reason
    assert network.config._attn_implementation == "eager"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_loads_and_trains_in_bfloat16(architecture, tmp_path):
    tiny_model(architecture, initializer_range=0.05).save_pretrained(tmp_path)
    model = load_model(tmp_path, Device(torch.device("cpu"), torch.bfloat16))
    assert (model.tree_layout is None) == (architecture == RECURRENT)
    report = train_one_step(model)
    assert report.gradient_norm > 0
    assert report.logprob_gap_mean < 0.05
    assert {each.dtype for each in model.adapters.trained_parameters()} == {torch.float32}


def test_a_model_with_a_vision_tower_trains_its_text_layers_alone(tmp_path):
    vision = {"model_type": "pixtral", "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    vision |= {"num_attention_heads": 2, "image_size": 28, "patch_size": 14}
    config = AutoConfig.for_model("mistral3", text_config=tiny_model("mistral").config, vision_config=vision)
    AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path)
    model = load_model(tmp_path, CPU)
    assert model.tree_layout is not None
    assert train_one_step(model).logprob_gap_max < 1e-3
    trained = [name for name, each in model.network.named_parameters() if each.requires_grad]
    assert all("language_model" in name for name in trained)


@pytest.mark.parametrize("architecture", ["qwen3_moe", "gpt_oss"])
def test_routers_stay_frozen(architecture):
    trained = [
        name for name, each in tiny_policy(architecture).network.named_parameters() if each.requires_grad
    ]
    assert trained
    assert all("self_attn" in name for name in trained)


def test_the_adapter_of_a_model_with_dense_and_expert_layers_loads_again(tmp_path):
    layers = {"num_hidden_layers": 4, "mlp_only_layers": [0]}
    trained = tiny_policy("qwen3_moe", share_prefixes=False, **layers)
    trained.adapters.save_trained(tmp_path / "first", "tiny", None)
    resumed = LanguageModel(tiny_model("qwen3_moe", **layers))
    resumed.adapters.load_trained(tmp_path / "first")
    resumed.adapters.save_trained(tmp_path / "second", "tiny", None)
    loaded = PeftModel.from_pretrained(tiny_model("qwen3_moe", **layers), tmp_path / "second")
    torch.testing.assert_close(own_logprobs(loaded, PROMPT), own_logprobs(trained.network, PROMPT))


def test_a_context_ends_where_positions_start_to_depend_on_the_batch():
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 64, "factor": 32}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    assert LanguageModel(tiny_model(rope_parameters=rope)).context_length == 64


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_an_adapter_that_matches_no_layer_is_refused(tmp_path):
    tiny_policy().adapters.save_trained(tmp_path, "tiny", None)
    weights = tmp_path / "adapter_model.safetensors"
    save_file({key.replace("layers", "blocks"): value for key, value in load_file(weights).items()}, weights)
    with pytest.raises(ValueError, match="does not match"):
        LanguageModel(tiny_model()).adapters.load_frozen(tmp_path)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"model_type": "not_invented_yet"}, "Upgrade transformers"),
        ({"quantization_config": {"quant_method": "awq"}}, "unquantised"),
        ({"num_hidden_layers": 3}, "lack 9 of its weights"),
    ],
)
def test_a_model_that_cannot_be_trained_is_refused_with_advice(tmp_path, change, advice):
    tiny_model().save_pretrained(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(UnsupportedModel, match=advice):
        load_model(tmp_path, CPU)


def test_weights_that_are_cut_off_are_refused_with_advice(tmp_path):
    tiny_model().save_pretrained(tmp_path)
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(UnsupportedModel, match="Download them again"):
        load_model(tmp_path, CPU)


def test_a_model_that_has_run_can_be_freed():
    model = tiny_policy()
    asyncio.run(model.run(lambda: None))
    network = weakref.ref(model.network)
    del model
    gc.collect()
    assert network() is None


def test_a_containers_memory_limit_counts(tmp_path):
    (tmp_path / "memory.stat").write_text("anon 300\nfile 5000\n")
    (tmp_path / "memory.max").write_text("1000\n")
    assert device._container_headroom(tmp_path) == 700
    (tmp_path / "memory.max").write_text("max\n")
    assert device._container_headroom(tmp_path) > 2**60


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("architecture", ["llama", "mistral", "gemma2", "gpt_oss"])
def test_a_gpu_trains_on_the_tree_with_flex_attention(architecture, tmp_path):
    tiny_model(architecture, head_dim=64, initializer_range=0.05).save_pretrained(tmp_path)
    model = load_model(tmp_path, pick_device())
    assert (model.network.dtype, model.tree_layout.__name__) == (torch.bfloat16, "FlexTreeLayout")
    report = train_one_step(model)
    assert report.gradient_norm > 0
    assert report.logprob_gap_mean < 0.05
