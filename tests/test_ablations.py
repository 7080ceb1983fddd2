"""In each ablation of params.yaml, the named part is really gone, and no other."""

import pytest
import torch
from support import CPU, REPOSITORY, build, small_run

from rotorlab.config.settings import load_settings
from rotorlab.models import didam, mcvsattn, msdcan
from rotorlab.training.loop import Trainer

ABLATIONS = load_settings(root=REPOSITORY).params.ablations
PARTS = {
    "didam": {"channel": didam.ChannelAttention, "spatial": didam.SpatialAttention},
    "msdcan": {"domains": msdcan.DomainAttention, "cross": msdcan.CrossAttention},
    "mcvsattn": {
        "chirplets": mcvsattn.Chirplets,
        "channel": mcvsattn.ChannelGate,
        "spatial": mcvsattn.SpatialGate,
    },
}
GONE = {
    "didam": {
        "neither": {"channel", "spatial", "nalf"},
        "attention_only": {"nalf"},
        "nalf_only": {"channel", "spatial"},
        "both": set(),
    },
    "msdcan": {
        "no_domain_features": {"domains", "cross"},
        "no_multi_scale": {"wide kernel"},
        "no_attention": {"cross"},
        "real_tokens": set(),
    },
    "mcvsattn": {
        "a_plain_convolution": {"chirplets"},
        "b_no_attention": {"channel", "spatial"},
        "c_channel_only": {"spatial"},
        "d_spatial_only": {"channel"},
        "e_frozen_chirplets": set(),
    },
}


def parts_at_work(name, options):
    """The parts that one step of training really passes through."""
    model, used = build(name, 1, 4, 1024, **options), set()
    for module in model.modules():
        names = [part for part, kind in PARTS[name].items() if isinstance(module, kind)]
        if isinstance(module, torch.nn.Conv2d) and module.kernel_size == (1, 64):
            names.append("wide kernel")
        module.register_forward_hook(lambda *_, names=names: used.update(names))
    logits, labels = model(*model.prepare(torch.randn(4, 1, 1024))), torch.arange(4)
    loss = model.objective(logits, labels, torch.tensor(0.5))["loss"]
    return used | ({"nalf"} if loss != torch.nn.functional.cross_entropy(logits, labels) else set())


@pytest.mark.parametrize(("model", "name"), [(m, name) for m in GONE for name in GONE[m]])
def test_the_named_part_is_gone(model, name):
    whole, ablated = parts_at_work(model, {}), parts_at_work(model, ABLATIONS[model][name])
    assert whole >= set(PARTS[model])
    assert whole - ablated == GONE[model][name]


@pytest.mark.parametrize("frozen", [False, True])
def test_only_frozen_chirplets_stay_as_they_began(frozen):
    options = ABLATIONS["mcvsattn"]["e_frozen_chirplets"] if frozen else {}
    trainer = Trainer(small_run("mcvsattn", options=options, epochs=1), CPU)
    list(trainer.fit())
    before, after = trainer.model.inspect()["chirplets"]
    assert torch.equal(before, after) == frozen


@pytest.mark.parametrize("tokens", [False, True])
def test_msdcans_queries_and_keys_matter_only_with_real_tokens(tokens):
    options = ABLATIONS["msdcan"]["real_tokens"] if tokens else {}
    model = build("msdcan", 1, 4, 1024, **options)
    model(*model.prepare(torch.randn(4, 1, 1024))).square().sum().backward()
    for attention in model.cross_attention.children():
        queries, keys, values = attention.in_proj_weight.grad.chunk(3)
        assert [bool(g.any()) for g in (queries, keys, values)] == [tokens, tokens, True]
