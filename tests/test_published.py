"""Partial runs, their archives, and the published report that rests on them."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import REPOSITORY, edit

from rotorlab import cli
from rotorlab.config.settings import load_settings
from rotorlab.errors import RotorlabError
from rotorlab.report import overview, provenance, tables
from rotorlab.training import engine, plan, priority
from rotorlab.training.results import Results, read_table
from rotorlab.training.store import archives

REPORT = REPOSITORY / "reports" / "paper"


def test_a_timed_training_is_archived_reused_and_reported_as_partial(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # so that the first to start finishes first
    assert cli.main(["train", "--hours", "1e-9"]) == 0
    assert "The store has 1 of the profile's 6 runs" in capsys.readouterr().out
    settings = load_settings()
    [entry] = settings.store_folder.iterdir()
    archives.pack(settings.store_folder, [entry.stem], settings.published_folder / "didam.zip")
    entry.unlink()

    planned = plan.study_runs(settings, "didam")
    edit(project, {"train_missing": False})
    with pytest.raises(RotorlabError, match="train_missing: the store has no run like didam"):
        engine.execute(planned, load_settings())
    edit(project, {"reuse_published": True})
    engine.execute(planned, load_settings()).save(project / "saved")
    results = Results.load([project / "saved"])
    assert results.table[["model", "key"]].to_numpy().tolist() == [["didam", entry.stem]]
    assert "| didam | sim_gear (simulated) | 1\xa0of\xa03 | 1 | `wdcnn` |" in "".join(
        provenance.section(results)
    )

    edit(project, {"profiles.tiny.didam.epochs": 3})  # so the archive's run no longer matches
    with pytest.raises(RotorlabError, match="train_missing"):
        engine.execute(plan.study_runs(load_settings(), "didam"), load_settings())


def test_an_archive_adds_only_missing_entries_and_a_damaged_one_is_named(tmp_path):
    archive, store = tmp_path / "a.zip", tmp_path / "store"
    with zipfile.ZipFile(archive, "w") as packed:
        for name in ("aa.npz", "bb.npz", "../cc.npz"):
            packed.writestr(name, "theirs")
    store.mkdir()
    (store / "aa.npz").write_bytes(b"mine")
    archives.unpack(archive, store)
    found = {path.name: path.read_bytes() for path in tmp_path.rglob("*.npz")}
    assert found == {"aa.npz": b"mine", "bb.npz": b"theirs"}
    archive.write_bytes(archive.read_bytes()[:50])
    with pytest.raises(RotorlabError, match=r"a\.zip: .*restore it with git"):
        archives.unpack(archive, store)


def test_an_archive_omits_the_named_arrays_and_packs_again_to_the_same_bytes(tmp_path):
    np.savez_compressed(tmp_path / "aa.npz", **{"0/templates": [1], "0/confusion": [2]})
    archives.pack(tmp_path, ["aa"], tmp_path / "a.zip", ["templates"])
    archives.unpack(tmp_path / "a.zip", tmp_path / "store")
    with np.load(tmp_path / "store" / "aa.npz") as entry:
        assert {name: array.tolist() for name, array in entry.items()} == {"0/confusion": [2]}
    archives.pack(tmp_path / "store", ["aa"], tmp_path / "b.zip", ["templates"])
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()


def test_the_papers_own_models_go_before_their_rivals_and_one_seed_before_more(project):
    edit(project, {"profiles.tiny.didam.seeds": 2, "profiles.tiny.didam.snr_db": [4]})
    order = [
        (p.model, p.variant, p.run.task.seed)
        for p in priority.in_order(load_settings(root=project))
    ]
    assert order[0] == ("didam", "full", 0)
    assert [seed for *_, seed in order] == sorted(seed for *_, seed in order)


def test_rotornets_ablations_get_one_seed_before_the_robustness_study(project):
    edit(project, {"profiles.tiny.didam.rotornet": {"steps": 2}})
    edit(project, {"beyond": ["rotornet", "robustness"]})
    order = priority.in_order(load_settings(root=project))
    places = {(p.study, p.model, p.variant): n for n, p in reversed(list(enumerate(order)))}
    assert places["didam", "rotornet", "no_bursts"] < places["robustness", "wdcnn", "full"]


@pytest.mark.parametrize(
    ("studies", "beyond", "expected"),
    [
        (["msdcan", "didam", "mcvsattn"], "auto", ["rotornet", "robustness"]),
        (["didam"], "auto", []),
        (["didam"], ["robustness"], ["robustness"]),
    ],
)
def test_one_study_runs_alone_unless_more_is_asked_for(studies, beyond, expected, project):
    edit(project, {"studies": studies, "beyond": beyond})
    assert load_settings(root=project).beyond == expected


def test_the_readmes_table_is_that_of_the_published_runs():
    headlines = overview.headlines(Results(read_table(REPORT / "runs.csv"), {}))
    published = tables.to_markdown(headlines).splitlines()
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    shown = re.search(r"(?m)^\| Study .*(\n\|.*)+", readme)[0].splitlines()
    assert len(shown) > 5
    assert [row for row in shown if row not in published] == []
    assert "\n".join(published) in (REPORT / "README.md").read_text(encoding="utf-8")


def test_the_readmes_other_figures_are_those_of_the_reports():
    readme = " ".join((REPOSITORY / "README.md").read_text(encoding="utf-8").split())
    runs, left_out = (read_table(REPORT / name) for name in ("runs.csv", "left_out.csv"))
    n_done, n_planned = provenance.counts(Results(runs, {}, left_out))
    assert f"{n_done:,} of the profile's {n_planned:,} runs" in readme
    verdicts = pd.read_csv(REPORT / "claims.csv")["verdict"]
    assert (
        f"Of {len(verdicts)} published claims, {verdicts.isin(overview.HELD).sum()} hold and "
        f"{(verdicts == 'not reproduced').sum()} do not"
    ) in readme


def test_the_archives_hold_the_published_runs():
    runs = read_table(REPORT / "runs.csv")
    for study, keys in runs.groupby("study")["key"]:
        with zipfile.ZipFile(REPORT / "runs" / f"{study}.zip") as packed:
            assert set(packed.namelist()) == {f"{key}.npz" for key in keys}


@pytest.mark.parametrize("study", ["msdcan", "mcvsattn", "robustness"])
def test_no_template_that_could_be_an_excerpt_of_a_recording_is_published(study):
    with zipfile.ZipFile(REPORT / "runs" / f"{study}.zip") as packed:
        entries = [np.load(io.BytesIO(packed.read(name))) for name in packed.namelist()]
    assert "0/templates" not in {name for entry in entries for name in entry.files}


def test_the_published_reports_are_small():
    files = [*REPORT.rglob("*"), *REPOSITORY.glob("reports/benchmarks/*")]
    assert 10**6 < sum(path.stat().st_size for path in files) < 25 * 10**6
