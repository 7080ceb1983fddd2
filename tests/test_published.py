"""The committed report, and the runs that it rests on."""

import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
from support import REPOSITORY

from rotorlab.config import load_settings
from rotorlab.report import claims
from rotorlab.training import engine, plan
from rotorlab.training.results import IDENTITY, Results
from rotorlab.training.store import archives

REPORT = REPOSITORY / "reports" / "paper"
README = (REPOSITORY / "README.md").read_text(encoding="utf-8")


def test_every_published_run_is_found_with_its_scores_and_nothing_trains(mirror, tmp_path):
    settings = replace(load_settings("paper", REPOSITORY), root=tmp_path)
    settings = settings.changed("test", reuse_published=True, train_missing=False)
    results = engine.execute(plan.runs_of(*map(settings.study, settings.study_names)), settings)
    columns = [*IDENTITY, "accuracy", "f1", "auroc"]
    found, published = (
        r.table[columns].fillna("").astype(str).sort_values(IDENTITY).to_numpy().tolist()
        for r in (results, Results.read(REPORT))
    )
    assert found == published
    assert not settings.store_folder.exists()


def test_the_readmes_table_is_that_of_the_report():
    shown = re.search(r"(?m)^\| Study .*(\n\|.*)+", README)[0].splitlines()
    published = (REPORT / "README.md").read_text(encoding="utf-8").splitlines()
    assert len(shown) > 5
    assert [row for row in shown if row not in published] == []


def test_the_readmes_other_figures_are_those_of_the_report():
    readme, results = " ".join(README.split()), Results.read(REPORT)
    n_done = results.table["key"].nunique()
    assert f"{n_done:,} of the profile's {n_done + len(results.left_out):,} runs" in readme
    transfer = results.where(study="transfer", model="ordernet").table.groupby("variant")["recall"]
    assert "scores {full:.1%}, or {simulation_only:.1%} from".format_map(transfer.mean()) in readme
    verdicts = pd.read_csv(REPORT / "claims.csv")["verdict"]
    assert (
        f"Of {len(verdicts)} published claims, {verdicts.isin(claims.HELD).sum()} hold and "
        f"{(verdicts == 'not reproduced').sum()} do not"
    ) in readme


def test_the_archives_hold_the_published_runs_and_no_part_of_a_recording():
    keys, arrays = set(), set()
    for archive in REPORT.glob("runs/*.zip"):
        with zipfile.ZipFile(archive) as packed:
            for name in packed.namelist():
                keys.add(name.removesuffix(".npz"))
                arrays.update(np.load(io.BytesIO(packed.read(name))).files)
    assert keys == set(Results.read(REPORT).table["key"])
    names = {name.rpartition("/")[2] for name in arrays if not name.startswith("history/")}
    assert "templates" not in names
    assert names <= archives.PUBLISHED | {"record"}


def test_the_published_pages_link_to_what_is_there():
    for page in REPORT.rglob("*.html"):
        html = page.read_text(encoding="utf-8")
        for link in re.findall(r'(?:src|href)="([^"]*)"', html):
            assert f'id="{link[1:]}"' in html or (page.parent / link).exists(), (page, link)


def test_the_published_reports_are_small():
    files = [*REPORT.rglob("*"), *REPOSITORY.glob("reports/benchmarks/*")]
    assert 10**6 < sum(path.stat().st_size for path in files) < 25 * 10**6
