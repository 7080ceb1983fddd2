import numpy as np
import pandas as pd
import pytest
from support import REPOSITORY

from rotorlab.config.settings import load_settings
from rotorlab.models.registry import MODELS, RECONSTRUCTIONS
from rotorlab.report import claims, tables
from rotorlab.training.results import Results

PAPER = load_settings("paper", REPOSITORY)


def runs(study, model, snr_db, accuracies, **columns):
    """Rows of runs.csv, one per seed, as the paper profile would make them on cwru."""
    _, chosen = next(PAPER.study(study).setups())
    return pd.DataFrame(
        {
            "study": study,
            "dataset": "cwru",
            "model": model,
            "variant": "full",
            "regime": chosen.regimes[0],
            "snr_db": float(snr_db),
            "seed": range(len(accuracies)),
            "accuracy": accuracies,
            "simulated": False,
            **{"protocol": "time_split", "noise": "white", "train_noise": "white", "setup": model},
            **{"scaling": "power", "sweep": None, "fold": None, "steps": 1},
            "reconstruction": RECONSTRUCTIONS.get(model),
            "n_classes": 10,
            "n_train": 10 * chosen.windows.train,
            "n_test": 10 * chosen.windows.test,
            "window": chosen.windows.length,
            **chosen.model_dump(include={"epochs", "batch_size", "learning_rate"}),
            **columns,
        }
    )


def judge(claim, *rows, dataset="cwru"):
    board = claims.scoreboard(Results(pd.concat(rows), {}))
    return board[(board["claim"] == claim) & (board["dataset"] == dataset)].iloc[0]


def test_every_claim_is_about_runs_that_the_paper_profile_makes():
    for claim in claims.published().itertuples():
        _, study = next(PAPER.study(claim.study).setups())
        names = {claim.study, *study.baselines}
        assert names <= set(MODELS)
        names |= {f"{claim.study}/{variant}" for variant in PAPER.params.ablations[claim.study]}
        assert {claim.model, *claim.ahead_of.split()} <= names
        assert {None if s == "clean" else float(s) for s in claim.snr_db.split()} <= {*study.snr_db}
        assert claim.regime in study.regimes
        assert claim.source.startswith(("Table", "Fig."))


@pytest.mark.parametrize(
    ("accuracy", "verdict"),
    [(0.7925, "reproduced"), (0.8325, "reproduced"), (0.84, "exceeded"), (0.79, "not reproduced")],
)
def test_an_accuracy_is_judged_within_two_points(accuracy, verdict):
    row = judge("didam (-10 dB)", runs("didam", "didam", -10, [accuracy]))
    assert (row["published"], row["verdict"]) == (81.25, verdict)
    assert row["high"] - row["ours"] == pytest.approx(1.55, abs=0.1)  # 2400 windows


def test_the_interval_over_seeds_is_students():
    row = judge("didam (-10 dB)", runs("didam", "didam", -10, [0.80, 0.81, 0.82]))
    assert [row["low"], row["high"]] == pytest.approx([81 - 2.484, 81 + 2.484], abs=0.01)


@pytest.mark.parametrize(
    ("svm", "verdict", "reason"),
    [
        ([0.80, 0.85, 0.89], "reproduced", ""),
        ([0.84, 0.80, 0.97], "not reproduced", "too close to call"),
        ([0.90, 0.95, 0.99], "not reproduced", ""),
    ],
)
def test_a_ranking_needs_a_clear_lead_over_every_rival(svm, verdict, reason):
    ours = [0.85, 0.90, 0.95]
    others = [runs("msdcan", name, 5, [0.5, 0.55, 0.6]) for name in ("cnn", "transformer", "bpnn")]
    rows = [runs("msdcan", "msdcan", 5, ours), runs("msdcan", "svm", 5, svm), *others]
    row = judge("msdcan beats cnn, transformer, svm, bpnn (5 dB)", *rows)
    assert (row["verdict"], row["reason"]) == (verdict, reason)
    assert row["ours"] == pytest.approx(100 * np.subtract(ours, svm).mean(), abs=0.01)


def test_what_makes_a_claim_not_comparable():
    ours = runs("didam", "didam", -10, [0.81])
    for row, reason in [
        (judge("didam (-10 dB)", ours.assign(epochs=12)), "shortened training (12 of 100 epochs)"),
        (judge("didam (-10 dB)", ours.assign(window=4096)), "window is 4096, not 1024"),
        (judge("didam (-10 dB)", ours.assign(dataset="mfpt"), dataset="mfpt"), "unknown class set"),
        (
            judge("didam beats idrsn (-10 dB to 0 dB)", ours, runs("didam", "idrsn", -10, [0.1])),
            "idrsn is known only by its title; only 1 of 6 comparisons run, at -10 dB",
        ),
    ]:
        assert (row["verdict"], row["reason"]) == ("not comparable", reason)
        assert row["ours"] > 70


def test_a_loss_of_accuracy_is_ranked_between_two_snrs():
    pairs = {"didam": (0.9, 0.7), "drsn": (1.0, 0.75)}
    rows = [
        runs("didam", m, s, [a]) for m in pairs for s, a in zip((0, -10), pairs[m], strict=True)
    ]
    claim = "didam loses less than mcnn_lstm, amfcn, mel_cnn, drsn from 0 dB to -10 dB"
    assert judge(claim, *rows)["ours"] == 5


@pytest.mark.parametrize(
    "columns",
    [{"dataset": "phm09"}, {"simulated": True}, {"protocol": "shuffled"}, {"sweep": "epochs=40"}],
)
def test_stand_ins_simulations_and_other_protocols_settle_nothing(columns):
    board = claims.scoreboard(Results(runs("msdcan", "msdcan", 5, [0.9], **columns), {}))
    assert set(board["verdict"]) == {"not measured"}
    assert board["ours"].isna().all()


def test_tables_show_intervals_and_mark_reconstructions():
    table = pd.concat([runs("didam", m, -8, [0.80, 0.81, 0.82]) for m in ("didam", "rddan")])
    assert tables.by_snr(table).to_numpy().tolist() == [
        ["didam", "matched", "81.00\xa0±\xa02.48"],
        ["rddan†", "matched", "81.00\xa0±\xa02.48"],
    ]
