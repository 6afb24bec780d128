"""The table that the host offers, and the class challenge on it."""

import threading
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import METRICS
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.documents import decode_document, encode_document
from ensemble_core.storage.projects import Project
from ensemble_core.storage.workspace import Folder, stored_file

OWNER = "room"  # The folder that holds the offered table.
LONGEST_NICKNAME = 24
WITHDRAWN = "The host has withdrawn this table."
_writing = threading.Lock()


class Entry(Struct, frozen=True):
    nickname: str
    recipe: Recipe
    basis: str
    out_of_fold: float  # With tuning set aside, so that every kind of blend is ranked alike.
    test: float


class Offer(Struct, frozen=True):
    """With a challenge, the test rows stay locked for everyone until the host reveals them."""

    project: Project
    is_challenge: bool = False
    is_revealed: bool = False
    metric: str = ""
    entries: dict[str, Entry] = {}  # By visitor.
    host: str = ""  # The visitor who offered it.

    @property
    def is_locked(self) -> bool:
        return self.is_challenge and not self.is_revealed

    @property
    def judge(self) -> Metric:
        return METRICS[self.metric or "rmse"]

    def standings(self) -> pd.DataFrame:
        """Best first. Test scores and the change of rank appear only after the reveal."""
        lines = [
            (one.nickname, one.recipe.blend.title, one.out_of_fold, one.test)
            for one in self.entries.values()
        ]
        table = pd.DataFrame(lines, columns=["nickname", "blend", "out of fold", "test"])

        def ranks(name: str) -> pd.Series:
            # Scores that look the same are a tie.
            shown = table[name].map(lambda score: float(f"{score:.{SHOWN_DIGITS}g}"))
            return shown.rank(
                method="min", ascending=not self.judge.higher_is_better, na_option="bottom"
            ).astype(int)

        table.insert(0, "rank", ranks("out of fold"))
        if not self.is_revealed:
            return table.drop(columns="test").sort_values("rank", kind="stable")
        table["test rank"] = ranks("test")
        table["places gained"] = table["rank"] - table["test rank"]
        return table.sort_values("test rank", kind="stable")


SHOWN_DIGITS = 5


def current() -> Offer | None:
    path = home() / "offer.json"
    try:
        about = path.stat()
    except FileNotFoundError:
        return None
    return _read(path, about.st_mtime_ns, about.st_ino)


@lru_cache(1)
def _read(path: Path, *_version: int) -> Offer | None:
    if (data := path.read_bytes()) == b"null":
        return None
    return decode_document("offer", data, Offer, partial(stored_file, owner=OWNER))


def update(change: Callable[[Offer | None], Offer | None]) -> None:
    with _writing:
        changed = change(current())
        with atomic(home() / "offer.json") as file:
            file.write(b"null" if changed is None else encode_document(changed))
        _read.cache_clear()


def is_offered(project_id: str) -> bool:
    offer = current()
    return offer is not None and offer.project.id == project_id


def withdraw() -> None:
    update(lambda _: None)
    Folder(OWNER).forget()


def entry_for(nickname: str, ensemble: FittedEnsemble) -> Entry:
    """`ensemble` is judged by the challenge's metric."""
    evaluation = ensemble.evaluation
    test = ensemble.test_scores().loc[BLEND, evaluation.metric.name]
    basis = ensemble.leaderboard.loc[BLEND, "basis"]
    return Entry(
        nickname, ensemble.recipe, basis, *np.nan_to_num([evaluation.fair_score, test]).tolist()
    )


def submit(visitor: str, project: Project, entry: Entry) -> None:
    """Enter a blend, in place of the visitor's earlier one."""

    def enter(offer: Offer | None) -> Offer:
        if offer is None or not offer.is_locked:
            raise InputError("The challenge is not open.")
        given = (project.id, project.options, entry.recipe.setup)
        if given != (offer.project.id, offer.project.options, offer.project.chosen.setup):
            raise InputError(
                "This blend is not on the challenge's table. Open the host's table first."
            )
        if not 0 < len(entry.nickname) <= LONGEST_NICKNAME:
            raise InputError(f"Choose a nickname of up to {LONGEST_NICKNAME} characters.")
        others = {one.nickname.casefold() for who, one in offer.entries.items() if who != visitor}
        if entry.nickname.casefold() in others:
            raise InputError(f"The nickname '{entry.nickname}' is taken. Choose another.")
        return structs.replace(offer, entries=offer.entries | {visitor: entry})

    update(enter)
