"""Entries and archives: whole or not at all, and never anyone's recordings."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from support import BRIEF, assert_same, edit, n_new, small_run, tones

import rotorlab as rl
from rotorlab import cli
from rotorlab.config import load_settings
from rotorlab.errors import RotorlabError
from rotorlab.training import engine, plan
from rotorlab.training.run import Outcome
from rotorlab.training.store import archives, entries
from rotorlab.training.store.entries import Store
from rotorlab.training.store.keys import key_of

OUTCOME = Outcome([{"accuracy": 0.5}], {"device": "cpu"}, {"0/confusion": np.eye(2)})


def of_format_1():
    record = {"format": 1, "scores": OUTCOME.scores, "facts": OUTCOME.facts}
    np.savez_compressed(file := io.BytesIO(), record=json.dumps(record), **OUTCOME.arrays)
    return file.getvalue()


@pytest.mark.parametrize("content", [entries.to_bytes("k", OUTCOME), of_format_1()], ids=["2", "1"])
def test_whichever_bit_is_flipped_an_entry_comes_back_unchanged_or_not_at_all(content):
    assert_same(entries.from_bytes("k", content, ""), OUTCOME)
    for bit in range(8 * len(content)):
        flipped = bytearray(content)
        flipped[bit // 8] ^= 1 << bit % 8
        if outcome := entries.from_bytes("k", bytes(flipped), ""):
            assert_same(outcome, OUTCOME)
            assert outcome.facts == OUTCOME.facts
    assert not any(entries.from_bytes("k", content[:length], "") for length in range(len(content)))


def test_an_entry_under_another_name_is_not_used(tmp_path):
    Store(tmp_path).put("k", OUTCOME)
    (tmp_path / "k.npz").rename(tmp_path / "other.npz")
    assert Store(tmp_path).get("other") is None


def test_a_failed_write_keeps_the_old_entry_and_nothing_is_pickled(tmp_path):
    runs = Store(tmp_path)
    runs.put("k", OUTCOME)
    with pytest.raises(ValueError, match="allow_pickle"):
        runs.put("k", replace(OUTCOME, arrays={"x": np.array([object()])}))
    assert [path.name for path in tmp_path.iterdir()] == ["k.npz"]
    assert_same(runs.get("k"), OUTCOME)


def test_an_entry_of_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(entries, "FORMAT", entries.FORMAT + 1)
        Store(tmp_path).put("k", OUTCOME)
    with pytest.raises(RotorlabError, match=r"k\.npz: written by a newer rotorlab"):
        Store(tmp_path).get("k")


def test_an_archive_holds_no_weights_and_nothing_that_a_model_chose_to_keep(tmp_path):
    private = dict.fromkeys(("0/templates", "0/my_view", "weights/labels"), np.ones(3))
    archives.pack({"k": replace(OUTCOME, arrays=OUTCOME.arrays | private)}, tmp_path / "a.zip")
    unpacked = archives.Archives([tmp_path / "a.zip"]).get("k")
    assert_same(unpacked, OUTCOME)
    archives.pack({"k": unpacked}, tmp_path / "b.zip")
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:50])
    with pytest.raises(RotorlabError, match=r"a\.zip: .*restore it with git"):
        archives.Archives([tmp_path / "a.zip"])


def test_published_runs_are_used_only_while_they_are_asked_for(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    first = rl.evaluate("wdcnn", tones(), **BRIEF)
    [entry], archive = (project / "store").iterdir(), project / "reports/paper/runs/a.zip"
    archive.parent.mkdir(parents=True)
    archives.pack(first.outcomes, archive)
    entry.write_bytes(entry.read_bytes()[:-30])

    assert rl.evaluate("wdcnn", tones(), **BRIEF, reuse_published=True).table.equals(first.table)
    assert n_new(capsys) == 0
    rl.evaluate("wdcnn", tones(), **BRIEF, reuse_published=False)
    assert n_new(capsys) == 1

    entry.unlink()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr(entry.name, "damaged")
    rl.evaluate("wdcnn", tones(), **BRIEF, reuse_published=True)
    assert n_new(capsys) == 1


def test_a_failed_run_is_named_and_the_others_are_kept(project):
    settings = load_settings(root=project)
    good = plan.Planned("didam", "wdcnn", "full", small_run())
    bad = plan.Planned("didam", "didam", "broken", small_run("didam", learning_rate=1e30))
    with pytest.raises(
        RotorlabError, match=r"didam \(broken\) on tones, .*seed 0: the loss is not"
    ):
        engine.execute([bad, good], settings)
    assert [path.stem for path in settings.store_folder.iterdir()] == [key_of(good.run)]


def test_a_timed_training_goes_seed_by_seed_and_cheapest_first(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # so that the first to start finishes first
    edit(project, {"profiles.tiny.didam.seeds": 2, "ablations.didam": {}})
    for count in (1, 2):
        assert cli.main(["train", "--hours", "1e-9"]) == 0
        assert f"The store has {count} of the profile's 6 runs" in capsys.readouterr().out
        results = rl.evaluate(study="didam", train_missing=False)
        assert set(results.table["model"]) == {"wdcnn", *["didam"] * (count > 1)}
        assert (set(results.table["seed"]), len(results.left_out)) == ({0}, 6 - count)
