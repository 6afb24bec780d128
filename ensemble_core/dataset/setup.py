"""Everything that the user chose about a table."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Label, Task
from ensemble_core.formulas.evaluation import in_order, sources
from ensemble_core.formulas.syntax import all_of, clauses, parse, with_column_renamed
from ensemble_core.tables.options import Kind

Role = Literal["feature", "id", "weight", "left out", "target"]
Direction = Literal["up", "down"]
FORMULA_AS_TARGET = "A formula cannot be the target. Choose one of the table's own columns."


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
    formulas: dict[str, str] = {}  # Added columns, by name. They take roles as any column does.
    where: str | None = None  # The rows to keep.
    barred: tuple[str, ...] = ()  # Formulas that are in `drop` only because they read the target.

    @property
    def texts(self) -> list[str]:
        """Every formula, and the filter."""
        return [*self.formulas.values(), *filter(None, [self.where])]

    def sources(self, names: Iterable[str]) -> list[str]:
        """The table's own columns that these come from."""
        return sources(self.formulas, names)

    @property
    def filtered_by(self) -> list[str]:
        return parse(self.where).columns if self.where else []

    @property
    def filters_target(self) -> bool:
        return self.target in self.sources(self.filtered_by)

    def reads_target(self, name: str) -> bool:
        with suppress(InputError):  # A formula with a mistake reads nothing.
            return name in self.formulas and self.target in self.sources([name])
        return False

    @property
    def unread(self) -> set[str]:
        """A column that is left out stays listed while it serves as the target or the weight."""
        read = {self.target, self.weight}
        for text in self.texts:
            with suppress(InputError):
                read.update(parse(text).columns)
        return set(self.drop) - read

    @property
    def named_columns(self) -> list[str]:
        return [
            self.target,
            *self.drop,
            *self.keep,
            *self.ids,
            *self.monotone,
            *filter(None, [self.weight]),
            *((*self.split.columns, *(self.split.known or ())) if self.split else ()),
        ]

    def with_role(self, name: str, role: Role) -> "Setup":
        """Give a column one role, in place of any other."""
        if name == self.target:
            if role == "target":
                return self
            raise InputError(f"'{name}' is the target. Choose another target first.")
        if role == "target" and name in self.formulas:
            raise InputError(FORMULA_AS_TARGET)
        if role == "feature" and self.reads_target(name):
            raise InputError(reads_the_target(name, self.target))
        if role == "weight":
            return self.with_weight(name)
        weight = None if self.weight == name else self.weight
        if role == "target":
            return self._with_target(name, weight).without_target_in_features()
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
        return structs.replace(self, weight=name).without_target_in_features()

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

    def without_target_in_features(self) -> "Setup":
        """Formulas are left out for as long as they read the target, and decide no split."""
        leaking = list(filter(self.reads_target, self.formulas))
        chosen = tuple(name for name in self.drop if name not in self.barred)
        barred = tuple(name for name in leaking if name not in (*chosen, *self.ids, self.weight))
        return structs.replace(
            self,
            drop=(*chosen, *barred),
            barred=barred,
            keep=tuple(name for name in self.keep if name not in leaking),
            split=None if self.split and set(self.split.columns) & set(leaking) else self.split,
        ).with_usable_directions()

    def with_formula(self, name: str, text: str, in_place_of: str | None = None) -> "Setup":
        """Whatever named the formula that it replaces follows its new name."""
        setup = self._renamed(in_place_of, name) if in_place_of else self
        setup = structs.replace(setup, formulas=setup.formulas | {name: text})
        return setup.without_target_in_features()

    def _renamed(self, old: str, new: str) -> "Setup":
        def rename(name: Any) -> Any:
            return new if name == old else name

        def reword(text: str) -> str:
            with suppress(InputError):
                return with_column_renamed(text, old, new)
            return text

        changes: dict[str, Any] = {
            **{
                role: tuple(map(rename, getattr(self, role)))
                for role in ("drop", "keep", "ids", "barred")
            },
            **{
                field: {rename(name): way for name, way in getattr(self, field).items()}
                for field in ("monotone", "idle_monotone")
            },
        }
        if split := self.split:
            changes["split"] = structs.replace(
                split,
                column=rename(split.column),
                series=tuple(map(rename, split.series)),
                within=tuple(map(rename, split.within)),
                known=split.known and tuple(map(rename, split.known)),
            )
        return structs.replace(
            self,
            weight=rename(self.weight),
            formulas={rename(name): reword(text) for name, text in self.formulas.items()},
            where=self.where and reword(self.where),
            **changes,
        )

    def without_formula(self, name: str) -> "Setup":
        readers = {f"The formula {listed([other])}": text for other, text in self.formulas.items()}
        for reader, text in (readers | {"The filter": self.where or "true"}).items():
            if text != self.formulas.get(name) and name in _columns_of(text):
                raise InputError(f"{reader} reads {listed([name])}. Change that first.")
        return self.keeping_formulas(set(self.formulas) - {name})

    def keeping_formulas(self, names: Collection[str]) -> "Setup":
        kept = {name: text for name, text in self.formulas.items() if name in names}
        gone = self.formulas.keys() - kept.keys()
        named = {*self.named_columns, *self.idle_monotone}
        return structs.replace(self, formulas=kept)._with_choices_about(named - gone)

    def for_folds(self) -> "Setup":
        """With no filter, and only the formulas that the split and the weights need."""
        roles = [*(self.split.columns if self.split else ()), *filter(None, [self.weight])]
        needed = in_order(self.formulas, roles)
        setup = self.keeping_formulas(needed)
        return structs.replace(
            setup,
            drop=tuple(dict.fromkeys([*setup.drop, *(one for one in needed if one not in roles)])),
            monotone={name: way for name, way in setup.monotone.items() if name not in needed},
            where=None,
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
        formulas = {name: text for name, text in self.formulas.items() if name not in columns}
        for _ in self.formulas:  # One that goes takes with it those that read it.
            known = {*columns, *formulas}
            formulas = {name: text for name, text in formulas.items() if _columns_of(text) <= known}
        known = {*columns, *formulas}
        where = self.where
        if where and not _columns_of(where) <= known:
            where = all_of(one for one in clauses(where) if _columns_of(one) <= known) or None
        return structs.replace(self, formulas=formulas, where=where)._with_choices_about(known)

    def _with_choices_about(self, columns: Collection[str]) -> "Setup":
        def kept(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name in columns)

        def kept_ways(ways: dict[str, Direction]) -> dict[str, Direction]:
            return {name: way for name, way in ways.items() if name in columns}

        split = self.split
        if split and split.known:
            split = structs.replace(split, known=kept(split.known))
        return structs.replace(
            self,
            drop=kept(self.drop),
            barred=kept(self.barred),
            keep=kept(self.keep),
            ids=kept(self.ids),
            weight=self.weight if self.weight in columns else None,
            monotone=kept_ways(self.monotone),
            idle_monotone=kept_ways(self.idle_monotone),
            split=split if split and kept(split.columns) == split.columns else None,
        )


def _columns_of(text: str) -> set[str]:
    with suppress(InputError):
        return set(parse(text).columns)
    return set()


def reads_the_target(name: str, target: str) -> str:
    return (
        f"The formula {listed([name])} reads the target, {listed([target])}, so the models may not "
        "learn from it. Left out, it can still filter, group or weigh the rows."
    )
