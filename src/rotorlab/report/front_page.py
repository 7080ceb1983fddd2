"""The front page of a profile's report, as blocks of Markdown."""

import pandas as pd

from rotorlab.config.settings import Settings
from rotorlab.report import claims, overview, provenance, rotornet, tables
from rotorlab.report.study_pages import bullets
from rotorlab.report.style import TITLES
from rotorlab.training.results import Results

STAGES = {"download": "Recordings", "segment_and_noise": "Splits, windows and noise"}
PAGES = TITLES | {"rotornet": "RotorNet", "robustness": "Robustness"}
REGIMES = (
    "The regime says what a model trained on. `matched`: one fixed draw of noise at the test SNR. "
    "`augmented`: new crops and new noise at every step. `clean`: no noise. Recordings are split "
    "before they are cut into windows, and the test part chooses nothing."
)


def blocks(settings: Settings, results: Results, board: pd.DataFrame) -> list[str]:
    headlines = overview.headlines(results)
    notes = [REGIMES, "A figure after ± is the 95% interval over seeds; the others have one seed."]
    if headlines["Published"].str.endswith("‡").any():
        notes.append("‡ The paper's set of classes is not known.")
    names = (*settings.params.studies, *settings.beyond)
    notebooks = [f"[{title}](notebooks/{stage}.html)" for stage, title in STAGES.items()]
    return [
        f"# rotorlab results: the `{settings.profile}` profile",
        *_warnings(results),
        bullets(overview.sentences(results, board)),
        f"![{overview.CAPTION}](figures/headline.png)",
        f"*{overview.CAPTION}*",
        "## Scoreboard",
        tables.to_markdown(headlines),
        " ".join(notes),
        rotornet.DIFFERENCES,
        *_claims(settings, board),
        "## The studies",
        bullets([f"[{PAGES[name]}](studies/{name}.md)" for name in names]),
        f"Notebooks: {', '.join(notebooks)}, [Summary](notebooks/summary.html). GitHub shows HTML "
        "as source, so open them from a clone. [runs.csv](runs.csv) has every score. "
        "[figures/](figures/) has every figure as PNG and PDF, and [tables/](tables/) every table "
        "as LaTeX.",
        "## What was run",
        *provenance.section(results),
    ]


def _warnings(results: Results) -> list[str]:
    lines = []
    if results.table["simulated"].all():
        lines.append(
            "All of this is *simulated*. The scores show that the pipeline works, and say nothing "
            "about real machines or about the papers."
        )
    n_done, n_planned = provenance.counts(results)
    if n_done < n_planned:
        lines.append(
            f"This report has {n_done:,} of the profile's {n_planned:,} runs. Its last section "
            "says which."
        )
    return [f"> {' '.join(lines)}"] if lines else []


def _claims(settings: Settings, board: pd.DataFrame) -> list[str]:
    notes = [f"[claims.csv](claims.csv) has all {len(board)} claims."]
    measured = set(board.loc[board["verdict"] != "not measured", "dataset"])
    if absent := sorted(set(board["dataset"]) - measured):
        notes.append(
            f"None was measured on {', '.join(f'`{name}`' for name in absent)}: a stand-in or a "
            "simulation never settles a claim about another data set."
        )
    if "cwru" in measured:
        notes.append(_healthy_cwru(settings))
    tally = tables.to_markdown(claims.tally(board))
    return ["### Every published claim", tally, claims.RULE, " ".join(notes)]


def _healthy_cwru(settings: Settings) -> str:
    windows = pd.read_csv(settings.stage_folder("segment_and_noise") / "windows.csv")
    healthy = windows.query("dataset == 'cwru' and label == 'healthy' and part == 'test'")
    overlaps = " and ".join(f"{row.overlap:.0%} ({row.study})" for row in healthy.itertuples())
    return (
        f"CWRU's healthy class was read at {len(settings.params.cwru_healthy_files)} of its 4 loads"
        f", and its neighbouring test windows overlap by {overlaps}."
    )
