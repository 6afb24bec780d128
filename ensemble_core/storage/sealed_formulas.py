"""Take personal labels out of formulas and the filter. They give the same values afterwards."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd
from msgspec import structs

from ensemble_core.dataset.columns import Column, with_hidden_labels
from ensemble_core.dataset.formulas import Formulas
from ensemble_core.dataset.row_filter import SideFormulas
from ensemble_core.dataset.setup import Setup
from ensemble_core.formulas import words
from ensemble_core.formulas.quotes import compared_labels, searched_words
from ensemble_core.formulas.syntax import parse, quoted, rewritten


def salt_in(setup: Setup) -> str | None:
    """Labels can only be compared under one salt, so a recipe that has one keeps it."""
    found = words.STAND_IN.search(" ".join(setup.texts))
    return found[1] if found else None


class Sealer:
    """`personal` has, by the table's column, the quoted labels that must not be read."""

    def __init__(self, setup: Setup, personal: Mapping[str, Collection[str]], salt: str) -> None:
        self.before = setup
        self.personal = personal
        self.salt = salt

    def text(self, text: str) -> str:
        secrets = {
            node: quoted(words.sealed(node.value, self.salt))
            for other, node in compared_labels(text)
            if any(
                node.value in self.personal.get(one, ())
                for one in self.before.sources(other.columns)
            )
        }
        return rewritten(text, secrets)

    def texts(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {name: self.text(text) for name, text in texts.items()}

    def setup(self) -> Setup:
        where = self.before.where and self.text(self.before.where)
        return structs.replace(self.before, formulas=self.texts(self.before.formulas), where=where)

    def side(self, side: SideFormulas) -> SideFormulas:
        formulas = structs.replace(side.formulas, texts=self.texts(side.formulas.texts))
        return structs.replace(side, formulas=formulas)

    def formulas(self, formulas: Formulas, inputs: Sequence[Column]) -> Formulas:
        """`inputs` have had their labels hidden."""
        texts = self.texts(formulas.texts)
        nodes = [node for text in texts.values() for node in parse(text).walk()]
        questions = [words.TRUTH, *[words.LENGTH] * any(node.is_call("len") for node in nodes)]
        questions += [
            words.CONTAINS + one for text in texts.values() for one in searched_words(text)
        ]
        formulas = formulas.with_labels_of(inputs, questions)
        known = [node.value for node in nodes if node.kind in ("text", "number")]
        known += [label for operand in formulas.operands.values() for label in operand.labels]
        readable = set(pd.Index(known, dtype="str").str.strip())
        columns = dict(formulas.columns)
        for name, column in formulas.columns.items():
            # A formula's labels come from its own text, or from its columns.
            if hidden := [at for at, label in enumerate(column.levels) if label not in readable]:
                columns[name] = with_hidden_labels(column, hidden, self.salt)
        return structs.replace(formulas, texts=texts, columns=columns)
