"""A visitor's projects: where each table came from, and everything chosen about it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Weighted
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.dataset.setup import Setup
from ensemble_core.models.families import Model
from ensemble_core.pipeline.recipe import Recipe, new_names
from ensemble_core.storage.attempts import Attempt
from ensemble_core.tables.options import ReadOptions

MOST_UNDOS = 30
MOST_SET_ASIDE = 8  # Layouts, and questions.
METHOD, SEARCH = "the method", "the search"
EARLIER_CHOICES = "the earlier choices"
HIDE = "hide the labels of "  # Before a column's name, among the project's preferences.
Origin = Literal["example", "room", "table", "predictions", "model"]
Preference = bool | float | str | None


class Abilities(NamedTuple):
    """What a project can do, given where it came from."""

    label: str
    is_upload: bool = False  # Its file is the visitor's own.
    has_table: bool = True
    can_set_up: bool = True  # Its reading, target, columns and split can be changed.
    can_train: bool = True
    has_models: bool = True  # There is something to explain.
    is_bundled: bool = False  # Everyone has its table, so a link can reproduce it.
    shared_folder: str | None = (
        None  # Where its file and its members are kept, if not with the visitor.
    )


ABILITIES: dict[Origin, Abilities] = {
    "example": Abilities("Example", is_bundled=True, shared_folder="examples"),
    "room": Abilities("From your host", can_set_up=False, shared_folder="room"),
    "table": Abilities("Your file", is_upload=True),
    "predictions": Abilities("Your predictions", is_upload=True, can_train=False, has_models=False),
    "model": Abilities(
        "Your saved model", is_upload=True, has_table=False, can_set_up=False, can_train=False
    ),
}


class Upload(Struct, frozen=True):
    source: str  # The digest of the file.
    name: str
    options: ReadOptions = ReadOptions()


class Earlier(Struct, frozen=True):
    """What a change replaced."""

    change: str
    options: ReadOptions
    recipe: Recipe | None
    train: bool
    other_blends: tuple[BlendMethod, ...] | None = None  # Releases up to 0.2 did not keep them.


class Layout(Struct, frozen=True):
    """The choices for one way of reading the file, such as one sheet, as they were left."""

    sheet: str
    columns: str  # A digest of their names.
    options: ReadOptions
    recipe: Recipe | None
    train: bool


class Asked(Struct, frozen=True):
    """The choices for an earlier target and task, as they were left."""

    options: ReadOptions
    recipe: Recipe
    other_blends: tuple[BlendMethod, ...]


class Project(Struct, frozen=True, omit_defaults=True):
    origin: Origin
    source: str  # An example's name, or the digest of a file.
    name: str  # The file's, or the example's.
    options: ReadOptions = ReadOptions()
    recipe: Recipe | None = None
    train: bool = False  # The visitor has asked for these models, and not cancelled.
    reveals: int = 0
    revealed: str = ""  # The key of the blend whose test scores are on show.
    history: tuple[Earlier, ...] = ()
    other_blends: tuple[BlendMethod, ...] = ()  # Each method as it was left.
    new_rows: Upload | None = None
    preferences: dict[str, Preference] = {}  # Choices on the Predict page.
    other_layouts: tuple[Layout, ...] = ()
    other_questions: tuple[Asked, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    attempts_made: int = 0  # Deleted ones count too.
    dismissed: str = ""  # A training whose attempt was deleted while its models were in use.
    label: str = ""  # What its owner calls it, if not by its file's name.
    added: float = 0.0  # When it was uploaded. Releases up to 0.2 did not keep that.
    earlier: str = ""  # The id of a project with the same columns, whose choices are on offer.
    earlier_choices: tuple[ReadOptions, Recipe] | None = None  # As they were, once they are taken.
    plan: Upload | None = None  # For a forecast: coming values of the columns that are known ahead.
    fair_rows: Upload | None = None  # Rows on which to compare its models with another project's.

    @property
    def id(self) -> str:
        return f"{self.origin}:{self.source}"

    @property
    def title(self) -> str:
        """A guest may have their own copy of the host's table."""
        name = self.label or self.name
        return f"{name} (your host's)" if self.origin == "room" else name

    @property
    def can(self) -> Abilities:
        return ABILITIES[self.origin]

    @property
    def chosen(self) -> Recipe:
        if self.recipe is None:
            raise InputError("Choose a target on the Data page first.")
        return self.recipe

    def changed(self, change: str, **choices: Any) -> "Project":
        """Make a change that can be undone."""
        after = structs.replace(self, **choices)
        if (after.options, after.recipe) == (self.options, self.recipe):
            return after
        earlier = Earlier(change, self.options, self.recipe, self.train, self.other_blends)
        return structs.replace(after, history=(*self.history, earlier)[-MOST_UNDOS:])

    def undone(self) -> "Project":
        if not self.history:
            return self
        last = self.history[-1]
        return structs.replace(
            self,
            options=last.options,
            recipe=last.recipe,
            train=last.train,
            other_blends=self.other_blends if last.other_blends is None else last.other_blends,
            history=self.history[:-1],
            earlier_choices=None if last.change == EARLIER_CHOICES else self.earlier_choices,
        )

    @property
    def last_change(self) -> str:
        return self.history[-1].change if self.history else ""

    def cancelled(self) -> "Project":
        """Nothing trains until it is asked for again, whatever is undone."""
        history = tuple(structs.replace(earlier, train=False) for earlier in self.history)
        return structs.replace(self, train=False, history=history)

    def with_recipe(self, change: str, **choices: Any) -> "Project":
        """A method that is left is remembered as it was."""
        recipe = structs.replace(self.chosen, **choices)
        before, after = self.chosen.blend, recipe.blend
        others = {type(method): method for method in self.other_blends}
        # By hand starts from the screen. Only weights that were then moved replace earlier ones.
        is_untouched = self.last_change == METHOD and Weighted in others
        if type(before) is not type(after) and not (type(before) is Weighted and is_untouched):
            others[type(before)] = before
        if type(after) is not Weighted:
            others.pop(type(after), None)
        return self.changed(change, recipe=recipe, other_blends=tuple(others.values()))

    def amended(self, change: str, **choices: Any) -> "Project":
        """Go on with the last change, so that one Undo takes back both."""
        after = self.with_recipe(change, **choices)
        return structs.replace(after, history=self.history) if self.last_change == change else after

    def with_setup(self, change: str, setup: Setup, *, train: bool = False) -> "Project":
        """A question that was asked before comes back with its choices."""
        before = self.chosen
        if setup == before.setup:
            return self
        recipe = before.with_setup(setup)
        if _question(recipe) == _question(before):
            return self.changed(change, recipe=recipe, train=train)
        blends: tuple[BlendMethod, ...] = ()
        here = [
            asked for asked in self.other_questions if asked.options.shape == self.options.shape
        ]
        for asked in reversed(here):
            is_back = asked.recipe.setup.target == setup.target != before.setup.target
            if is_back or _question(asked.recipe) == _question(recipe):
                recipe = recipe.asking_as(asked.recipe, before.setup.target)
                blends = asked.other_blends if asked.recipe.models == recipe.models else ()
                break
        stale = [asked for asked in here if _question(asked.recipe) == _question(before)]
        others = (asked for asked in self.other_questions if asked not in stale)
        left = Asked(self.options, before, self.other_blends)
        return self.changed(
            change,
            recipe=recipe,
            train=train,
            other_blends=blends,
            other_questions=(*others, left)[-MOST_SET_ASIDE:],
        )

    @property
    def cached(self) -> set[str]:
        """The keys of its attempts' models and predictions."""
        return {key for attempt in self.attempts for key in (attempt.key, *attempt.members)}

    @property
    def as_trained(self) -> "Project":
        """With the choices of its latest attempt, unless those on screen are trained."""
        if self.train or not self.attempts:
            return self
        latest = self.attempts[-1]
        return structs.replace(self, options=latest.options, recipe=latest.recipe)

    def attempt(self, number: int | None) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.number == number), None)

    def with_attempt(self, attempt: Attempt) -> "Project":
        """It gets the next number."""
        number = self.attempts_made + 1
        attempts = (*self.attempts, structs.replace(attempt, number=number))
        return structs.replace(self, attempts=attempts, attempts_made=number, dismissed="")

    def with_attempt_marked(self, number: int, **marks: Any) -> "Project":
        attempts = (
            structs.replace(attempt, **marks) if attempt.number == number else attempt
            for attempt in self.attempts
        )
        return structs.replace(self, attempts=tuple(attempts))

    def without_attempt(self, number: int, in_use: str) -> "Project":
        """`in_use` is the training on screen, which must not be kept again at once."""
        attempts = tuple(attempt for attempt in self.attempts if attempt.number != number)
        is_gone = all(attempt.training != in_use for attempt in attempts)
        was_kept = any(attempt.training == in_use for attempt in self.attempts)
        dismissed = in_use if is_gone and was_kept else self.dismissed
        return structs.replace(self, attempts=attempts, dismissed=dismissed)

    def restored(self, number: int) -> "Project":
        if (attempt := self.attempt(number)) is None:
            raise InputError("That attempt has been deleted.")
        if not self.can.can_set_up and attempt.recipe.setup != self.chosen.setup:
            raise InputError("Your host has set the table up differently since that attempt.")
        has_same_models = attempt.recipe.models == self.chosen.models
        return self.changed(
            f"restoring {attempt.title}",
            options=attempt.options,
            recipe=attempt.recipe,
            train=True,
            other_blends=self.other_blends * has_same_models,
        )

    def with_models(
        self, change: str, before: Mapping[int, Model], after: Mapping[int, Model]
    ) -> "Project":
        recipe, names = self.chosen.with_lineup(before, after), new_names(before, after)
        return self.changed(
            change,
            recipe=recipe,
            other_blends=tuple(one.with_names(names) for one in self.other_blends),
        )


def _question(recipe: Recipe) -> tuple[str, str | None]:
    return recipe.setup.target, recipe.setup.task


class Workspace(Struct, frozen=True):
    projects: tuple[Project, ...] = ()  # The current one is last.

    @property
    def current(self) -> Project | None:
        return next(reversed(self.projects), None)

    @property
    def files(self) -> set[str]:
        own = {one.source for one in self.projects if one.can.is_upload}
        others = (file for one in self.projects for file in (one.new_rows, one.fair_rows, one.plan))
        return own | {file.source for file in others if file}

    def with_project(self, project: Project) -> "Workspace":
        """Make it the current one."""
        return Workspace((*self.without(project.id).projects, project))

    def without(self, id_: str) -> "Workspace":
        return Workspace(tuple(project for project in self.projects if project.id != id_))

    def find(self, id_: str) -> Project | None:
        return next((one for one in self.projects if one.id == id_), None)

    def with_changed(self, id_: str, change: Callable[[Project], Project]) -> "Workspace":
        """The current project stays the current one."""
        return Workspace(
            tuple(change(project) if project.id == id_ else project for project in self.projects)
        )
