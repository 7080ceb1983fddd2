"""Choose OrderNet's training for the transfer study, on simulated machines alone.

    python benchmarks/ordernet_settings.py

It writes reports/benchmarks/ordernet_settings.csv.
"""

import command
import pandas as pd

import rotorlab as rl
from rotorlab.config import Settings
from rotorlab.data.random_machines import machines


def settings(_: Settings) -> pd.DataFrame:
    """Balanced accuracy on 800 other simulated machines."""
    results = rl.evaluate(
        {
            "standard": {"model": "ordernet", "learning_rate": 0.003},
            "rotornet": {"model": "ordernet", "recipe": "rotornet"},
        },
        source="sim_machines",
        target=machines("other machines", count=800, seed=1),
        regimes=["clean"],
        windows={"turns": 30, "train": 750, "validation": 0, "test": 200},
        steps=[600, 1500],
        seeds=3,
    )
    return results.table[["dataset", "simulated", "recipe", "steps", "seed", "recall"]]


if __name__ == "__main__":
    command.run(__doc__, "ordernet_", settings)
