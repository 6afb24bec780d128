"""What a report and a drift check need to know of a model, without its rows."""

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.dataset.profile import Profile
from ensemble_core.evaluation.binned import Binned
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.explain.importance import Anchors


class Scores(Struct, frozen=True):
    models: tuple[str, ...]
    metrics: tuple[str, ...]
    values: np.ndarray
    basis: tuple[str, ...] | None = None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Scores":
        numbers = table.drop(columns="basis", errors="ignore")
        basis = tuple(table["basis"]) if "basis" in table else None
        return cls(tuple(table.index), tuple(numbers.columns), numbers.to_numpy(float), basis)

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.values, pd.Index(self.models, name="model"), self.metrics)
        return table if self.basis is None else table.assign(basis=self.basis)


class Summary(Struct, frozen=True):
    """Results for the blend as it was saved."""

    profile: Profile
    absent: dict[str, str]  # Models that are no members, and why.
    leaderboard: Scores
    verdict: Verdict | None  # Weights that were set without rows have none, and no `binned`.
    test_scores: Scores | None
    weak_spots: tuple[tuple[tuple[str, ...], str, int, float], ...] | None
    importance: Anchors | None
    binned: Binned | None = None
    rows_digest: str = ""  # It tells the table that the models were trained on.
    plain_name: str = ""  # For a forecast: what "No model" stands for.
