"""Everything that the user chose about a table."""

from collections.abc import Collection
from typing import Any, Literal

from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Label, Task
from ensemble_core.tables.options import Kind

Role = Literal["feature", "id", "weight", "left out", "target"]
Direction = Literal["up", "down"]


class Setup(Struct, frozen=True, omit_defaults=True):
    target: str
    task: Task | None = None
    positive: Label | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # Train on these even if they look like ids.
    ids: tuple[str, ...] = ()  # Treat these as ids even if they do not.
    kinds: dict[str, Kind] = {}
    split: Split | None = None  # None leaves it to a quick probe.
    test_size: float = 0.2
    seed: int = 0
    weight: str | None = None
    monotone: dict[str, Direction] = {}
    metric: str | None = None  # What the members train for.
    blanks: tuple[str, ...] | None = None  # Labels of the target that mean "not known".
    # For work that release 0.2 stored: the roles that its folds were made under. It keeps them.
    old_folds: dict[str, tuple[str, ...]] | None = None
    # Directions of columns that are no numeric features for now. They apply again once they are.
    idle_monotone: dict[str, Direction] = {}

    @property
    def unread(self) -> set[str]:
        """A column that is left out stays listed while it serves as the target or the weight."""
        return set(self.drop) - {self.target, self.weight}

    @property
    def named_columns(self) -> list[str]:
        return [
            self.target,
            *self.drop,
            *self.keep,
            *self.ids,
            *self.monotone,
            *filter(None, [self.weight]),
            *(self.split.columns if self.split else ()),
        ]

    def with_role(self, name: str, role: Role) -> "Setup":
        """Give a column one role, in place of any other."""
        if name == self.target:
            if role == "target":
                return self
            raise InputError(f"'{name}' is the target. Choose another target first.")
        if role == "weight":
            return self.with_weight(name)
        weight = None if self.weight == name else self.weight
        if role == "target":
            return self._with_target(name, weight)
        lists: dict[str, Any] = {
            attribute: (
                *(other for other in getattr(self, attribute) if other != name),
                *[name] * (role == own),
            )
            for attribute, own in (("keep", "feature"), ("ids", "id"), ("drop", "left out"))
        }
        return structs.replace(self, weight=weight, **lists).with_usable_directions()

    def with_weight(self, name: str | None) -> "Setup":
        """The earlier weight goes back to the role that it had."""
        return structs.replace(self, weight=name).with_usable_directions()

    def _with_target(self, name: str, weight: str | None) -> "Setup":
        return structs.replace(
            self,
            target=name,
            weight=weight,
            split=None if self.split and name in self.split.columns else self.split,
            task=None,
            positive=None,
            metric=None,
            blanks=None,
            monotone={},
            idle_monotone={},
            old_folds=None,
        )

    def with_usable_directions(self, not_numbers: Collection[str] = ()) -> "Setup":
        idle = {*self.drop, *self.ids, self.weight, *not_numbers}
        idle |= {name for name, kind in self.kinds.items() if kind != "number"}
        every = self.idle_monotone | self.monotone
        return structs.replace(
            self,
            monotone={name: way for name, way in every.items() if name not in idle},
            idle_monotone={name: way for name, way in every.items() if name in idle},
        )

    def within(self, columns: Collection[str]) -> "Setup":
        """Let go of choices about columns that a table no longer has."""
        setup = self
        for name in set(self.named_columns) - {self.target, *columns}:
            setup = setup.with_role(name, "left out")
        return structs.replace(
            setup,
            drop=tuple(name for name in setup.drop if name in columns),
            idle_monotone={
                name: way for name, way in setup.idle_monotone.items() if name in columns
            },
            split=setup.split if setup.split and set(setup.split.columns) <= set(columns) else None,
        )
