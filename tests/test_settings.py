from collections import Counter

import pytest
from support import REPOSITORY, edit

import rotorlab as rl
from rotorlab.config.settings import load_settings
from rotorlab.errors import RotorlabError
from rotorlab.training import plan
from rotorlab.training.store.keys import key_of


def complaint(project):
    with pytest.raises(RotorlabError) as caught:
        plan.check(load_settings(root=project))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("profile", ["demo", "quick", "paper"])
def test_the_shipped_profiles_are_valid_and_only_demo_is_simulated(profile):
    settings = load_settings(profile, REPOSITORY)
    plan.check(settings)
    first = [settings.study(study)["datasets"][0] for study in settings.params.studies]
    assert [name.startswith("sim_") for name in first] == [profile == "demo"] * len(first)


def test_a_profile_replaces_only_what_it_names(project):
    study = load_settings(root=project).study("didam")
    assert (study["epochs"], study["windows"]["train"]) == (2, 16)
    assert (study["learning_rate"], study["windows"]["length"]) == (0.001, 1024)


@pytest.mark.parametrize(
    ("studies", "beyond", "expected"),
    [
        (["msdcan", "didam", "mcvsattn"], "auto", ["rotornet", "robustness", "transfer"]),
        (["didam"], "auto", []),
        (["didam"], ["robustness"], ["robustness"]),
    ],
)
def test_one_study_runs_alone_unless_more_is_asked_for(studies, beyond, expected, project):
    edit(project, {"studies": studies, "beyond": beyond})
    assert load_settings(root=project).beyond == expected


def test_a_study_expands_to_its_runs(project):
    edit(project, {"profiles.tiny.didam.regimes": ["matched", "augmented"]})
    edit(project, {"profiles.tiny.didam.seeds": 2})
    settings = load_settings(root=project)
    planned = plan.study_runs(settings, "didam")
    assert Counter((p.model, p.run.task.regime, p.run.test_snr_db) for p in planned) == {
        ("didam", "matched", (-4,)): 2,
        ("didam", "matched", (4,)): 2,
        ("didam", "augmented", (-4, 4)): 2,
        ("wdcnn", "matched", (4,)): 2,
    }
    keys = {p.variant: key_of(p.run) for p in plan.ablation_runs(settings, "didam")[::2]}
    assert keys["both"] == keys["full"] == key_of(planned[1].run)
    assert len(set(keys.values())) == 4


def test_a_list_of_names_trains_only_those_models(project, monkeypatch):
    monkeypatch.chdir(project)
    edit(project, {"train_missing": ["wdcnn"]})
    results = rl.evaluate(study="didam")
    assert (list(results.table["model"]), set(results.left_out["model"])) == (["wdcnn"], {"didam"})


def test_another_tools_params_file_is_not_taken_for_a_project(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_text("train: {epochs: 3}", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    assert rl.study("didam", "paper")["epochs"] == 100


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("devise", "cpu", "devise: unknown key; did you mean 'device'?"),
        ("didam.epoch", 3, "didam.epoch: unknown key; did you mean 'epochs'?"),
        ("didam.windows.tets", 3, "didam.windows.tets: unknown key; did you mean 'test'?"),
        ("profiles.quick.didam.seed", 3, "profiles.quick.didam.seed: unknown key; did you mean"),
        ("profiles.quick.didan", {}, "profiles.quick: 'didan' is not a study, since no section"),
        ("train_missing", ["wdcn"], "train_missing: no study has a model called 'wdcn'; did you"),
        ("profiles.benchmarks", {}, "profiles.benchmarks: its report would replace reports/bench"),
        ("robustness.experiments.leakage.seed", 1, "robustness.experiments.leakage.seed: unknown"),
        ("didam.learning_rate", [0.1, 9], "didam.learning_rate: should be less than or equal to"),
        ("rotornet.part_of", "rotornet", "rotornet.part_of: 'rotornet' is not a study"),
        ("profile", "quik", "profile: unknown profile 'quik'; did you mean 'quick'?"),
        ("device", "CUDA", "device: 'CUDA' is not a choice; did you mean 'cuda'?"),
        ("studies", ["didm"], "studies: 'didm' is not a study, since no section of that name"),
        ("didam.regimes", ["match"], "didam.regimes: 'match' is not a choice; did you mean 'matc"),
        ("didam.epochs", 0, "didam.epochs: should be greater than or equal to 1, not 0"),
        ("didam.epochs", True, "didam.epochs: should be a valid integer, not True"),
        ("didam.learning_rate", "0,001", "didam.learning_rate: should be a valid number"),
        ("didam.snr_db", 5, "didam.snr_db: should be a list in square brackets, not 5"),
        ("didam.snr_db", [], "didam.snr_db: needs at least 1"),
        ("didam.snr_db", ["loud"], "didam.snr_db: 'loud' is neither a number of dB nor 'clean'"),
        ("didam.snr_db", [0, 0], "didam.snr_db: 0.0 is listed twice"),
        ("didam.windows.train", 10**9, "didam.windows: windows x length may be 100,000,000"),
        ("didam.cwru_loads_hp", [2], "didam.cwru_loads_hp: cwru_healthy_files has no file at"),
        (
            "didam.windows.length_for.mftp",
            2048,
            "didam.windows.length_for: unknown data set 'mftp'",
        ),
        ("cwru_healthy_files", [105], "cwru_healthy_files: should be less than or equal to 100"),
        (
            "profiles.tiny.didam.baselines",
            ["wdcn"],
            "profiles.tiny.didam.baselines: unknown model 'wdcn'; did you mean 'wdcnn'?",
        ),
        (
            "profiles.tiny.didam.datasets",
            ["CWRU"],
            "profiles.tiny.didam.datasets: unknown data set 'CWRU'; did you mean 'cwru'?",
        ),
        ("didam.baselines", ["wdcn"], "didam.baselines: unknown model 'wdcn'; did you mean"),
        ("models.didm", {}, "models: unknown model 'didm'; did you mean 'didam'?"),
        ("models.didam.low_weight", -1, "models.didam.low_weight: should be greater than or eq"),
        ("ablations.didam.x", {"nafl": False}, "ablations.didam.x.nafl: unknown key; did you mean"),
        ("ablations.didam.x", {"nalf": "no"}, "ablations.didam.x.nalf: should be a valid boolean"),
        ("ablations.didam.x", None, "ablations.didam.x: should be a section"),
        ("ablations.didam.full", {}, "ablations.didam.full: 'full' is the unchanged model"),
        ("ablations.didam.=1+1", {}, "ablations.didam.=1+1: a name is a letter, then"),
    ],
)
def test_a_mistake_gets_one_line_with_its_key(project, key, value, expected):
    edit(project, {key: value})
    assert complaint(project).startswith(f"params.yaml: {expected}")


def test_a_section_whose_lines_are_all_commented_out_is_empty(project):
    edit(project, {"ablations.didam": None, "models": None})
    assert [p.variant for p in plan.ablation_runs(load_settings(root=project), "didam")] == ["full"]


def test_broken_yaml_names_its_line(project):
    (project / "params.yaml").write_text("profile: demo\nprofile: quick\n", encoding="utf-8")
    assert complaint(project).startswith('params.yaml, line 2: found duplicate key "profile"')


def test_a_file_saved_on_windows_gives_the_same_settings(tmp_path):
    text = (REPOSITORY / "params.yaml").read_text(encoding="utf-8").replace("0.001", "1e-3")
    (tmp_path / "params.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_settings(root=tmp_path).params == load_settings(root=REPOSITORY).params


def test_settings_are_found_from_a_subfolder(project, monkeypatch):
    (project / "notebooks").mkdir()
    monkeypatch.chdir(project / "notebooks")
    assert load_settings().root == project
