"""The robustness study's questions, each with its rows and a computed answer."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rotorlab.config.settings import BORROWED, EQUAL, OURS
from rotorlab.report.question import PLAIN, Cost, Question
from rotorlab.report.style import data_of

TITLES = {
    "recipe": "Architecture or recipe?",
    "leakage": "How much does leakage flatter?",
    "noise": "What about other noise?",
    "unseen_load": "Another load?",
    "unseen_speed": "Another speed?",
    "unseen_bearing": "Another bearing?",
    "cost": "What does it cost?",
}
# How many cases an answer needs.
FEWEST_CASES = {"recipe": 3, "leakage": 3, "noise": 10, "unseen_load": 2, "unseen_speed": 2}
NOISES = ["white", "pink", "machine", "impulsive, by power", "impulsive, by dispersion"]
PUBLISHED_AUROC = {"a random forest": 85.5, "WDCNN": 74.5}  # Vieira et al., without 0 hp


def questions(
    table: pd.DataFrame, latency_ms: Mapping[str, float] | None = None
) -> dict[str, Question]:
    """Those that these rows of runs.csv can answer, by name."""
    table = table.assign(entrant=table["model"].where(table["variant"] != EQUAL, PLAIN))
    own = table[table["variant"] != BORROWED]  # each entrant, trained in its own way
    white = table.query("protocol == 'time_split' and noise == 'white' and train_noise != 'mix'")
    recipes = white.query("recipe == 'standard' or regime != 'clean'").sort_values(
        "recipe", ascending=False, kind="stable"
    )
    suffix = recipes["recipe"].map({"standard": "", "rotornet": ", RotorNet's recipe"})
    recipes = recipes.assign(entrant=recipes["model"], case=recipes["regime"] + suffix)
    leak = own.query("regime == 'matched'")
    shared = np.where(
        leak["train_noise"] == "shared", " after adding the noise (leaky)", " (leaky)"
    )
    leak = leak.assign(
        case=np.where(leak["protocol"] == "shuffled", "shuffled" + shared, "time_split")
    )
    noise = own.query("regime == 'augmented'")
    kind = noise["noise"].where(noise["noise"] != "impulsive", "impulsive, by " + noise["scaling"])
    trained = noise["train_noise"].map({"white": "white noise", "mix": "a mix"})
    noise = noise.assign(case="Trained on " + trained + ": " + kind)
    cost = own.loc[own.index.intersection(white.index)].query("regime == 'augmented'")
    cost = cost.assign(case="augmented")
    if latency_ms:
        cost["latency_ms"] = cost["model"].map(latency_ms)

    def held_out(protocol: str) -> pd.DataFrame:
        rows = own[own["protocol"] == protocol]
        return rows.assign(case=rows["fold"].astype(str) + " held out")

    bearing = held_out("unseen_bearing").assign(case="AUROC")
    asked = {
        "recipe": Question(recipes, _recipe),
        "leakage": Question(leak, _leakage),
        "noise": Question(noise, _noise),
        "unseen_load": Question(held_out("unseen_load"), _condition),
        "unseen_speed": Question(held_out("unseen_speed"), _condition),
        "unseen_bearing": Question(bearing, _bearing, "auroc"),
        "cost": Cost(cost, _cost),
    }
    return {
        name: question
        for name, question in asked.items()
        if question.rows["case"].nunique() >= FEWEST_CASES.get(name, 1)
    }


def in_brief(table: pd.DataFrame) -> str:
    """The best model under each condition that it has not seen."""
    clauses = []
    for name, question in questions(table).items():
        if name.startswith("unseen_") and len(means := question.means.dropna().mean(axis=1)):
            unit = "an AUROC of " * (question.score == "auroc")
            clauses.append(
                f"{unit}{means.max():.1f}% with a new {name.removeprefix('unseen_')} "
                f"(`{means.idxmax()}` on {data_of(question.rows)})"
            )
    listed = ", ".join(clauses)
    return listed and f"**Beyond the papers' tests**, the best scores are {listed}."


def _recipe(question: Question) -> str:
    means = question.means.drop(columns="clean").dropna(how="all")
    by_recipe = (means.max(axis=1) - means.min(axis=1)).mean()
    by_model = (means.max() - means.min()).mean()
    model, case = means.stack().idxmax()
    return (
        f"Among the ways to train with noise, the choice moves one model by {by_recipe:.1f} points "
        f"on average. Under one of them, the best and the worst model lie {by_model:.1f} points "
        f"apart. So the **{'recipe' if by_recipe > by_model else 'architecture'}** matters more "
        f"here. The best pair is `{model}` under *{case}*, with {means.loc[model, case]:.1f}%. "
        f"Trained without noise, the models average {question.means['clean'].mean():.1f}%."
    )


def _leakage(question: Question) -> str:
    gains = question.means.sub(question.means["time_split"], axis=0)
    alone, shared = gains.iloc[:, 1], gains.iloc[:, 2]
    return (
        f"Dealing overlapping windows at random changes accuracy by {alone.mean():+.1f} points on "
        "average. If the noise is added before the windows are cut, so that both sides share it "
        f"too, the change is {shared.mean():+.1f} points, and {shared.max():+.1f} for "
        f"`{shared.idxmax()}`."
    )


def _noise(question: Question) -> str:
    white, mix = (
        [question.means[f"Trained on {trained}: {kind}"].mean() for kind in NOISES]
        for trained in ("white noise", "a mix")
    )
    changes = "; ".join(
        f"{k} {a:.1f}% to {b:.1f}%" for k, a, b in zip(NOISES, white, mix, strict=True)
    )
    return (
        f"For models trained on white noise, the hardest noise is *{NOISES[np.argmin(white)]}*."
        f" Training on a mix takes the models' mean accuracy from: {changes}."
    )


def _condition(question: Question) -> str:
    means = question.means.dropna().mean(axis=1).sort_values(ascending=False)
    ranked = ", ".join(f"`{entrant}` {mean:.1f}%" for entrant, mean in means.items())
    hardest, n_folds = question.means.mean().idxmin(), question.means.shape[1]
    answer = f"Over {n_folds} folds: {ranked}. The hardest is {hardest}."
    if OURS in means:
        answer += f" Only `{OURS}`, by its own recipe, trains on copies at the other stated speeds."
        if ahead := [f"`{name}`" for name in means.index[means > means[OURS]] if name != PLAIN]:
            answer += f" It still **loses** to {' and '.join(ahead)}."
    return answer


def _bearing(question: Question) -> str:
    means = question.means["AUROC"].sort_values(ascending=False)
    splits = question.rows.groupby("entrant")["seed"].nunique()
    ranked = ", ".join(f"`{name}` {mean:.1f} ({splits[name]})" for name, mean in means.items())
    answer = f"Macro AUROC, with the number of splits: {ranked}."
    if question.rows["dataset"].iloc[0] == "cwru_ends":
        published = " and ".join(f"{auroc} for {name}" for name, auroc in PUBLISHED_AUROC.items())
        answer += (
            f" Vieira et al. report {published}, also without noise, but leave out the 0 hp files. "
            "The features of `envelope` were designed with these same 18 bearings in view, so its "
            "figure is optimistic."
        )
    return answer


def _cost(question: Question) -> str:
    accuracy = question.means.iloc[:, 0]
    costs = question.rows.groupby("entrant")[["n_parameters", "train_seconds"]].mean()

    def about(entrant: str) -> str:
        size, seconds = costs.loc[entrant]
        return f"`{entrant}` ({accuracy[entrant]:.1f}%, {size:,.0f} parameters, {seconds:.1f} s)"

    return (
        f"The most accurate is {about(accuracy.idxmax())}. The smallest is "
        f"{about(costs['n_parameters'].idxmin())}, and the quickest to train is "
        f"{about(costs['train_seconds'].idxmin())}."
    )
