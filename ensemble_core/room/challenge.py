"""The table that the host offers, and the class challenge on it."""

import threading
from collections.abc import Callable

import msgspec
import pandas as pd
from msgspec import Struct

from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.workspace import Project

OWNER = "room"  # The folder that holds the offered table.
LONGEST_NICKNAME = 24
_writing = threading.Lock()


class Entry(Struct, frozen=True):
    nickname: str
    recipe: Recipe
    basis: str
    out_of_fold: float
    test: float


class Offer(Struct, frozen=True):
    """With a challenge, the test rows stay locked for everyone until the host reveals them."""

    project: Project
    is_challenge: bool = False
    is_revealed: bool = False
    metric: str = ""
    entries: dict[str, Entry] = {}  # By visitor.
    version: int = 1

    @property
    def is_locked(self) -> bool:
        return self.is_challenge and not self.is_revealed

    def standings(self) -> pd.DataFrame:
        """Best first. Test scores and the change of rank appear only after the reveal."""
        lines = [
            (one.nickname, one.recipe.blend.title, one.basis, one.out_of_fold, one.test)
            for one in self.entries.values()
        ]
        table = pd.DataFrame(lines, columns=["nickname", "blend", "scored", "out of fold", "test"])
        table.insert(0, "rank", table["out of fold"].rank(method="min").astype(int))
        if not self.is_revealed:
            return table.drop(columns="test").sort_values("rank", kind="stable")
        table["test rank"] = table["test"].rank(method="min").astype(int)
        table["places gained"] = table["rank"] - table["test rank"]
        return table.sort_values("test rank", kind="stable")


def current() -> Offer | None:
    try:
        return msgspec.json.decode((home() / "offer.json").read_bytes(), type=Offer | None)
    except FileNotFoundError:
        return None


def update(change: Callable[[Offer | None], Offer | None]) -> None:
    with _writing:
        changed = change(current())
        with atomic(home() / "offer.json") as file:
            file.write(msgspec.json.encode(changed))


def entry_for(nickname: str, ensemble: Ensemble, test_scores: pd.DataFrame) -> Entry:
    metric, line = scoring.headline(ensemble.target), ensemble.leaderboard.loc[BLEND]
    return Entry(
        nickname,
        ensemble.recipe,
        line["basis"],
        float(line[metric]),
        float(test_scores.loc[BLEND, metric]),
    )


def submit(visitor: str, project: Project, entry: Entry) -> None:
    """Enter a blend, in place of the visitor's earlier one."""

    def enter(offer: Offer | None) -> Offer:
        if offer is None or not offer.is_locked:
            raise InputError("The challenge is not open.")
        assert offer.project.recipe is not None
        given = (project.key, project.options, entry.recipe.setup)
        if given != (offer.project.key, offer.project.options, offer.project.recipe.setup):
            raise InputError(
                "This blend is not on the challenge's table. Open the host's table first."
            )
        if not 0 < len(entry.nickname) <= LONGEST_NICKNAME:
            raise InputError(f"Choose a nickname of up to {LONGEST_NICKNAME} characters.")
        others = {one.nickname.casefold() for who, one in offer.entries.items() if who != visitor}
        if entry.nickname.casefold() in others:
            raise InputError(f"The nickname '{entry.nickname}' is taken. Choose another.")
        return msgspec.structs.replace(offer, entries=offer.entries | {visitor: entry})

    update(enter)
