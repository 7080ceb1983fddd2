"""No setting, failure or interruption removes or shrinks the published results."""

import shutil
import zipfile
from pathlib import Path

import pytest
from support import edit

from rotorlab import cli
from rotorlab.config import load_settings
from rotorlab.report.publish import publish


def write_report(folder, keys, text):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "runs").mkdir(parents=True)
    (folder / "figures").mkdir()
    (folder / "index.html").write_text(text, "utf-8")
    (folder / "figures" / f"{text}.png").write_text(text, "utf-8")
    rows = "".join(f"didam,cwru,model {key},{key}\n" for key in keys)
    (folder / "runs.csv").write_text(f"study,dataset,model,key\n{rows}", "utf-8")
    with zipfile.ZipFile(folder / "runs" / "didam.zip", "w") as packed:
        for key in keys:
            packed.writestr(f"{key}.npz", key)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def paper(project, monkeypatch):
    monkeypatch.chdir(project)
    edit(project, {"profile": "paper"})
    write_report(project / "reports/paper", "ab", "old")
    return project / "reports/paper"


def build(keys):
    write_report(Path("build/paper/report/site"), keys, "new")
    Path("build/paper/report/keys.txt").write_text(" ".join(keys), "utf-8")
    return contents(Path("build/paper/report/site"))


def test_a_report_that_lacks_a_run_goes_elsewhere_until_a_command_replaces_the_published(
    paper, capsys
):
    before, built = contents(paper), build("ac")
    message = publish(load_settings())
    assert "1 of didam: model b on cwru" in message
    assert message.endswith("reports/paper.local/index.html")
    assert cli.main(["publish"]) == 0
    assert (contents(paper), contents(paper.with_name("paper.local"))) == (before, built)
    capsys.readouterr()
    assert cli.main(["publish", "--replace"]) == 0
    assert "dropped from reports/paper:\n      1 of didam: model b" in capsys.readouterr().out
    assert contents(paper) == built


def test_a_report_with_every_run_is_swapped_in_and_keeps_the_users_files(paper):
    (paper / "notes.txt").write_bytes(b"mine")
    built = build("abc")
    assert publish(load_settings()) == "The report is reports/paper/index.html"
    assert contents(paper) == built | {Path("notes.txt"): b"mine"}
    assert [path.name for path in paper.parent.iterdir()] == ["paper"]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize(("owner", "name", "count"), [(shutil, "copyfile", 2), (Path, "rename", 2)])
def test_a_failure_leaves_the_published_report_whole(
    owner, name, count, error, paper, monkeypatch, capsys
):
    before, original, calls = contents(paper), getattr(owner, name), []
    build("abc")

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == count:
            raise error
        return original(*arguments)

    monkeypatch.setattr(owner, name, failing)
    assert cli.main(["publish"]) != 0
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert contents(paper) == before
    assert [path.name for path in paper.parent.iterdir()] == ["paper"]


def test_a_swap_that_was_killed_half_way_is_undone(paper):
    before = contents(paper)
    build("a")
    paper.rename(paper.with_name(".paper.old"))
    publish(load_settings())
    assert contents(paper) == before
