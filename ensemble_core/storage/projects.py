"""A visitor's projects: where each table came from, and everything chosen about it."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.dataset.setup import Setup
from ensemble_core.models.families import Model
from ensemble_core.pipeline.recipe import Recipe, new_names
from ensemble_core.tables.options import ReadOptions

MOST_UPLOADS = 5
MOST_UNDOS = 30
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


class Project(Struct, frozen=True, omit_defaults=True):
    origin: Origin
    source: str  # An example's name, or the digest of a file.
    name: str  # Only a label.
    options: ReadOptions = ReadOptions()
    recipe: Recipe | None = None
    train: bool = False  # The visitor has asked for these models, and not cancelled.
    reveals: int = 0
    revealed: str = ""  # The key of the blend whose test scores are on show.
    history: tuple[Earlier, ...] = ()
    other_blends: tuple[BlendMethod, ...] = ()  # Each method as it was left.
    new_rows: Upload | None = None
    preferences: dict[str, Preference] = {}  # Choices on the Predict page.

    @property
    def id(self) -> str:
        return f"{self.origin}:{self.source}"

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
        earlier = Earlier(change, self.options, self.recipe, self.train)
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
            history=self.history[:-1],
        )

    def with_recipe(self, change: str, **choices: Any) -> "Project":
        """A method that is left is remembered as it was."""
        recipe = structs.replace(self.chosen, **choices)
        others = {type(one): one for one in (*self.other_blends, self.chosen.blend)}
        others.pop(type(recipe.blend), None)
        return self.changed(change, recipe=recipe, other_blends=tuple(others.values()))

    def with_setup(self, change: str, setup: Setup, *, train: bool = False) -> "Project":
        if setup == self.chosen.setup:
            return self
        is_same_question = (setup.target, setup.task) == (
            self.chosen.setup.target,
            self.chosen.setup.task,
        )
        others = self.other_blends if is_same_question else ()
        return self.changed(
            change, recipe=self.chosen.with_setup(setup), train=train, other_blends=others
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


class Workspace(Struct, frozen=True):
    projects: tuple[Project, ...] = ()  # The current one is last.

    @property
    def current(self) -> Project | None:
        return next(reversed(self.projects), None)

    @property
    def files(self) -> set[str]:
        own = {one.source for one in self.projects if one.can.is_upload}
        return own | {one.new_rows.source for one in self.projects if one.new_rows}

    def with_project(self, project: Project) -> "Workspace":
        """Make it the current one."""
        projects = [*(one for one in self.projects if one.id != project.id), project]
        surplus = {one.id for one in [one for one in projects if one.can.is_upload][:-MOST_UPLOADS]}
        return Workspace(tuple(one for one in projects if one.id not in surplus))

    def find(self, id_: str) -> Project | None:
        return next((one for one in self.projects if one.id == id_), None)

    def with_kept(self, project: Project) -> "Workspace":
        """Store it, and leave the current one as it is."""
        after = self.with_project(project)
        return (
            after
            if self.current is None or self.current.id == project.id
            else after.with_project(self.current)
        )
