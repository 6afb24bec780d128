"""An attempt: a recipe that was trained, its score, and what was new about it."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct, structs

from ensemble_core.base.wording import shortened
from ensemble_core.dataset.setup import Setup
from ensemble_core.evaluation.comparison import Difference
from ensemble_core.formulas.syntax import clauses
from ensemble_core.formulas.words import without_digests
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.scores import METRICS
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables.options import ReadOptions

MANY_ATTEMPTS = 8  # From here on, the best of them owes something to luck.
NAMED = 3


class Searched(Struct, frozen=True):
    own: tuple[str, ...]  # The user's own models, which a search keeps.
    curve: tuple[tuple[float, float, tuple[str, ...]], ...]  # Seconds, score and what came in.


class Attempt(Struct, frozen=True, omit_defaults=True):
    number: int
    time: float
    options: ReadOptions
    recipe: Recipe
    models: dict[str, str]  # By name, a digest of each one's settings.
    members: tuple[str, ...]  # The keys of its trained models, in order.
    metric: str
    score: float | None
    rows: int
    kind: Literal["training", "search", "blend"] = "training"
    change: str = ""  # In words, from the attempt `parent`.
    parent: int | None = None
    effect: Difference | None = None  # On the rows that it shares with its parent.
    searched: Searched | None = None
    name: str = ""
    is_pinned: bool = False

    @property
    def title(self) -> str:
        return self.name or f"Attempt {self.number}"

    @property
    def training(self) -> str:
        """Equal for attempts with the same trained models, whatever their names."""
        return key_of(self.members)

    @property
    def key(self) -> str:
        """Equal for attempts that predict the same. It names their cached predictions."""
        return attempt_key(self.training, self.options, self.recipe)

    def has_rows_of(self, other: "Attempt") -> bool:
        """Whether a row has the same position in both their tables."""
        own, others = self.options, other.options
        return (own.shape, own.keep_rows) == (others.shape, others.keep_rows)


def attempt_key(training: str, options: ReadOptions, recipe: Recipe) -> str:
    judged = recipe.threshold, recipe.metric or recipe.setup.metric, recipe.setup.positive
    rows = options.shape, options.keep_rows, recipe.setup.where
    return key_of("attempt", training, recipe.setup.target, rows, recipe.blend, judged)


def changes(before: Attempt, after: Attempt) -> list[str]:
    """What differs, in words."""
    old, new = before.recipe, after.recipe
    found = list(_setup_changes(old.setup, new.setup))
    if structs.replace(before.options, kinds=after.options.kinds) != after.options:
        found.append("read the file another way")
    if after.kind == "search":
        found.append("searched for better models")
    elif old.models != new.models:
        found += _edits(before.models, after.models)
    if (metric := after.metric) != before.metric and new.setup.target == old.setup.target:
        found.append(f"judged by {METRICS[metric].title}")
    is_same_blend = type(old.blend) is type(new.blend)
    if after.kind != "search" and (not is_same_blend or (old.blend != new.blend and not found)):
        found.append("weights by hand" if new.blend.is_by_hand else f"blend: {new.blend.title}")
    if old.threshold != new.threshold:
        found.append("another threshold")
    return found


def _setup_changes(old: Setup, new: Setup) -> Iterator[str]:
    if (old.target, old.task) != (new.target, new.task):
        as_what = {"regression": " as a number", "classification": " as a class", None: ""}
        yield f"predicting {shortened(new.target)}{as_what[new.task]}"
    yield from _edits(old.formulas, new.formulas)
    before, after = (clauses(without_digests(setup.where or "")) for setup in (old, new))
    if added := [clause for clause in after if clause not in before]:
        yield f"only {shortened(' and '.join(added), 90).replace('[', '').replace(']', '')}"
    if removed := [clause for clause in before if clause not in after]:
        words = shortened(" and ".join(removed), 90).replace("[", "").replace("]", "")
        yield f"no longer only {words}" if after else "all rows"
    unused = [
        {*setup.drop, *setup.ids} - (old.formulas.keys() ^ new.formulas.keys())
        for setup in (old, new)
    ]
    yield from _named("left out", sorted(unused[1] - unused[0]))
    yield from _named("put back", sorted(unused[0] - unused[1]))
    yield from _named("kept", sorted({*new.keep} - {*old.keep} - unused[0]))
    for name in sorted(old.kinds.keys() | new.kinds.keys()):
        if old.kinds.get(name) != new.kinds.get(name):
            yield f"{shortened(name)} as {new.kinds.get(name, 'guessed')}"
    if old.weight != new.weight:
        yield f"rows weighed by {shortened(new.weight)}" if new.weight else "no row weights"
    for name in sorted(old.monotone.keys() | new.monotone.keys()):
        if (way := new.monotone.get(name)) != old.monotone.get(name):
            verb = {"up": "only raises", "down": "only lowers", None: "has no direction"}[way]
            yield f"{shortened(name)} {verb}"
    if old.split != new.split:
        yield (
            f"split {new.split.describe()} in {new.split.folds} folds"
            if new.split
            else "split as guessed"
        )
    if old.test_size != new.test_size:
        yield f"{new.test_size:.0%} test rows" if new.test_size else "trained on the test rows too"
    if old.seed != new.seed:
        yield f"seed {new.seed}"
    if old.target == new.target and (old.positive, old.blanks) != (new.positive, new.blanks):
        yield "other labels of the target"


def _edits(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[str]:
    added = [name for name in after if name not in before]
    removed = [name for name in before if name not in after]
    renamed = {before[name] for name in removed} & {after[name] for name in added}
    yield from _named("added", [name for name in added if after[name] not in renamed])
    yield from _named("removed", [name for name in removed if before[name] not in renamed])
    yield from _named("changed", [n for n in after if before.get(n, after[n]) != after[n]])


def _named(verb: str, names: list[str]) -> Iterator[str]:
    if names:
        more = f" and {len(names) - NAMED} more" * (len(names) > NAMED)
        yield f"{verb} {', '.join(map(shortened, names[:NAMED]))}{more}"


def nearest(attempts: tuple[Attempt, ...], attempt: Attempt) -> Attempt | None:
    """The one that it differs least from, and of those the latest."""
    as_trained = structs.replace(attempt, kind="training")
    return min(reversed(attempts), key=lambda other: len(changes(other, as_trained)), default=None)
