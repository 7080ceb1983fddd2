"""The table from hashes of the source to versions, and the command that keeps it."""

import json
import shutil
import sys

import pytest
import torch
from support import REPOSITORY

from rotorlab.data.windows import splits
from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import code_digest
from rotorlab.models import didam
from rotorlab.training import arithmetic
from rotorlab.training.store import versions

sys.path.append(str(REPOSITORY / "tools"))
import keep_runs

UNITS = keep_runs.units()
RECORDED = json.loads(keep_runs.RECORDED.read_bytes())


@pytest.mark.parametrize("name", versions.built_in())
def test_no_edit_has_made_the_published_runs_stale(name):
    assert code_digest(UNITS[name][0]) in versions.built_in()[name]["hashes"], (
        f"the code of '{name}' was edited, so its stored runs would be trained again. If its "
        "results are unchanged, keep them: python tools/keep_runs.py"
    )


@pytest.mark.parametrize("name", versions.built_in())
def test_this_machine_replays_the_recorded_values(name, request):
    if name in keep_runs.READERS:
        request.getfixturevalue("mirror")
    assert list(keep_runs.differences(RECORDED[name], UNITS[name][1]())) == []


@pytest.fixture
def after_an_edit(tmp_path, monkeypatch):
    """Run the command on copies of its files, as if the code of one unit had a new hash."""
    monkeypatch.setattr(versions, "TABLE", shutil.copy(versions.TABLE, tmp_path / "versions"))
    monkeypatch.setattr(keep_runs, "RECORDED", shutil.copy(keep_runs.RECORDED, tmp_path / "values"))

    def run(name, *new_versions):
        monkeypatch.setattr(keep_runs, "units", lambda: {name: UNITS[name]})
        monkeypatch.setattr(keep_runs, "code_digest", lambda _: "new hash")
        keep_runs.keep_runs(list(new_versions))
        return json.loads(versions.TABLE.read_bytes())[name]

    return run


def test_a_change_of_rounding_keeps_the_version(after_an_edit, monkeypatch):
    def in_double(self, x):
        return x + ((self.q(x) @ self.g(x).mT).double().softmax(-1) @ self.k(x).double()).float()

    monkeypatch.setattr(didam.SpatialAttention, "forward", in_double)
    row, before = after_an_edit("didam"), versions.built_in()["didam"]
    assert row == {"version": before["version"], "hashes": [*before["hashes"], "new hash"]}


@pytest.mark.parametrize(
    ("name", "owner", "attribute", "value"),
    [
        ("engine", splits, "TRAINING_SHARE", 0.69),
        ("engine", arithmetic, "uses_bf16", lambda *_: False),
        (
            "engine",
            torch,
            "manual_seed",
            lambda seed: torch.default_generator.manual_seed(seed + 1),
        ),
        ("didam", didam.ChannelAttention, "forward", lambda self, x: x * self.weights(x) ** 1.05),
    ],
    ids=["split", "precision", "random state", "model"],
)
def test_a_real_change_does_not(name, owner, attribute, value, after_an_edit, monkeypatch):
    before = versions.TABLE.read_bytes()
    monkeypatch.setattr(owner, attribute, value)
    with pytest.raises(RotorlabError, match=f"the results changed:\n  {name}, "):
        after_an_edit(name)
    assert versions.TABLE.read_bytes() == before
    version = versions.built_in()[name]["version"] + 1
    assert after_an_edit(name, name) == {"version": version, "hashes": ["new hash"]}
