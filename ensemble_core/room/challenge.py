"""The table that the host offers, and the class challenge on it."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.dataset.dataset import Dataset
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
SUBMISSIONS = 5
FEWEST_ROWS = 5  # In each half of the test rows.
WITHDRAWN = "The host has withdrawn this table."
_writing = threading.Lock()


class Entry(Struct, frozen=True):
    nickname: str
    recipe: Recipe
    basis: str
    public: float  # What the leaderboard goes by.
    test: float  # What decides the winner.
    sent: int = 1  # How many submissions the visitor has used.


class Offer(Struct, frozen=True):
    """With a challenge, the test rows stay locked for everyone until the host reveals them."""

    project: Project
    is_challenge: bool = False
    is_revealed: bool = False
    metric: str = ""
    entries: dict[str, Entry] = {}  # By visitor.
    host: str = ""  # The visitor who offered it.
    # For each visitor. A challenge that began before release 0.3 has no limit, and goes on ranking
    # out of fold, since its entries must stay comparable.
    submissions: int | None = None

    @property
    def is_locked(self) -> bool:
        return self.is_challenge and not self.is_revealed

    @property
    def judge(self) -> Metric:
        return METRICS[self.metric or "rmse"]

    @property
    def headings(self) -> tuple[str, str]:
        return ("leaderboard" if self.submissions else "out of fold"), "test"

    def submissions_left(self, visitor: str) -> int | None:
        used = self.entries[visitor].sent if visitor in self.entries else 0
        return self.submissions and self.submissions - used

    def standings(self) -> pd.DataFrame:
        """Best first. Test scores and the change of rank appear only after the reveal."""
        lines = [
            (entry.nickname, entry.recipe.blend.title, entry.public, entry.test)
            for entry in self.entries.values()
        ]
        table = pd.DataFrame(lines, columns=["nickname", "blend", *self.headings])

        def ranks(name: str) -> pd.Series:
            # Scores that look the same are a tie.
            losses = self.judge.sign * table[name]
            tied = losses.groupby(table[name].map(self.judge.show_finely)).transform("min")
            return tied.rank(method="min", na_option="bottom").astype(int)

        table.insert(0, "rank", ranks(self.headings[0]))
        if not self.is_revealed:
            return table.drop(columns="test").sort_values("rank", kind="stable")
        table["test rank"] = ranks("test")
        table["places gained"] = table["rank"] - table["test rank"]
        return table.sort_values("test rank", kind="stable")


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


def public_rows(dataset: Dataset) -> np.ndarray:
    """A mask of the half of the test rows that the leaderboard uses. Groups stay whole, and each
    half gets a fair share of every class, or of high and low targets."""
    groups = pd.factorize(dataset.groups[dataset.test])[0]
    means = pd.Series(dataset.y[dataset.test]).groupby(groups).mean().to_numpy()
    random = np.random.default_rng(int(dataset.rows_digest, 16))
    order = np.lexsort((random.random(len(means)), means))
    # Of each two neighbours in that order, a random one.
    turns = np.arange(len(order))
    is_public = np.empty(len(order), bool)
    is_public[order] = (turns + random.integers(2, size=len(order))[turns // 2]) % 2
    return np.asarray(is_public[groups])


def require_test_rows(dataset: Dataset) -> None:
    is_public = public_rows(dataset) if len(dataset.test) else np.zeros(0, bool)
    if min(is_public.sum(), (~is_public).sum()) < FEWEST_ROWS:
        raise InputError(
            f"A challenge needs at least {2 * FEWEST_ROWS} test rows that it can halve. Raise the "
            "test share on the Data page."
        )


def entry_for(nickname: str, ensemble: FittedEnsemble, offer: Offer) -> Entry:
    """`ensemble` is judged by the challenge's metric."""
    evaluation = ensemble.evaluation
    test = ensemble.models.test_predictions(ensemble.run)
    targets = replace(test.targets, threshold=evaluation.threshold)
    blended = ensemble.test_blended()
    scores = [evaluation.fair_score, evaluation.metric.score(targets, blended)]
    if offer.submissions:
        is_public = public_rows(ensemble.models.rows)
        scores = [
            evaluation.metric.score(targets[half], blended[half])
            for half in (is_public, ~is_public)
        ]
    basis = ensemble.leaderboard.loc[BLEND, "basis"]
    public, private = np.nan_to_num(scores).tolist()
    return Entry(nickname, ensemble.recipe, basis, public, private)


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
        sent = 1
        if earlier := offer.entries.get(visitor):
            sent = earlier.sent + (entry.recipe != earlier.recipe)
        if offer.submissions and sent > offer.submissions:
            raise InputError(f"You have used all {offer.submissions} submissions.")
        counted = structs.replace(entry, sent=sent)
        return structs.replace(offer, entries=offer.entries | {visitor: counted})

    update(enter)
