"""Whatever happens in between, what is stored is what was last chosen."""

# ruff: noqa: B023 - Each function is called in the turn of the loop that makes it.
import copy
from contextlib import closing

import numpy as np
import pytest
from msgspec import structs

import ensemble_core as ec
from ensemble_core.dataset.setup import Setup
from ensemble_core.jobs.backends import Threads
from ensemble_core.jobs.lab import Lab
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session.visitor import Visitor


@pytest.fixture
def lab():
    with closing(Lab(Threads(1), is_shared=False)) as running:
        yield running


def reloaded(visitor):
    """The visitor as a restarted server would find them."""
    visitor.lab.disk.submit(int).result()
    return Visitor(visitor.id, visitor.lab)


@pytest.mark.parametrize("seed", range(10))
def test_random_edits_reloads_and_second_tabs(lab, seed):
    random, visitor = np.random.default_rng(seed), Visitor("someone", lab)
    start = Recipe(Setup("y"), (ec.Linear(), ec.DecisionTree()), model_ids=(0, 1))
    ids = []
    for data in (b"first", b"second"):  # Two files of one name.
        visitor.choose(project := Project("table", visitor.hold(data), "data.csv", recipe=start))
        ids.append(project.id)
    expected = {
        id_: [
            {
                "names": {0: "Linear model", 1: "Decision tree"},
                "weights": None,
                "roles": {},
                "threshold": None,
            }
        ]
        for id_ in ids
    }

    for step in range(60):
        # A tab acts on the project that it shows, which need not be the latest.
        states = expected[id_ := ids[random.integers(2)]]
        now, action = (
            copy.deepcopy(states[-1]),
            random.choice(
                ["rename", "add", "remove", "drag", "role", "threshold", "undo", "reload"]
            ),
        )
        model = int(random.choice(list(now["names"])))

        def edit_models(edit, id_=id_):
            visitor.change(
                id_,
                lambda one: one.with_models(
                    "models", before := one.chosen.lineup(()), edit(before)
                ),
            )

        if action == "rename":
            now["names"][model] = f"Name {step}"
            edit_models(
                lambda models: models | {model: structs.replace(models[model], name=f"Name {step}")}
            )
        elif action == "add" and len(now["names"]) < 8:
            now["names"][new := max(now["names"]) + 1] = f"Name {step}"
            edit_models(lambda models: models | {new: ec.Linear(name=f"Name {step}")})
        elif action == "remove" and len(now["names"]) > 1:
            del now["names"][model]
            now["weights"] = {
                one: weight for one, weight in (now["weights"] or {}).items() if one != model
            } or None
            edit_models(lambda models: {one: kept for one, kept in models.items() if one != model})
        elif action == "drag":
            now["weights"] = {one: random.uniform(0.1, 1) for one in now["names"]}
            blend = ec.Weighted(
                {now["names"][one]: weight for one, weight in now["weights"].items()}
            )
            visitor.change(id_, lambda one: one.with_recipe("weights", blend=blend))
        elif action == "role":
            name, role = (
                str(random.choice(["a", "b"])),
                str(random.choice(["left out", "feature", "id"])),
            )
            now["roles"][name] = role
            visitor.change(
                id_, lambda one: one.with_setup("role", one.chosen.setup.with_role(name, role))
            )
        elif action == "threshold":
            now["threshold"] = random.random()
            visitor.change(
                id_, lambda one: one.with_recipe("threshold", threshold=now["threshold"])
            )
        elif action == "undo":
            now = copy.deepcopy((states[:-1] or states)[-1])
            states[:] = states[:-1] or states
            visitor.change(id_, Project.undone)
        elif action == "reload":
            visitor = reloaded(visitor)
        if now != states[-1]:
            states.append(now)

        for id_, (*_, wanted) in expected.items():
            recipe = reloaded(visitor).workspace.find(id_).chosen
            lists = {
                "left out": recipe.setup.drop,
                "feature": recipe.setup.keep,
                "id": recipe.setup.ids,
            }
            assert {one: found.label for one, found in recipe.lineup(()).items()} == wanted["names"]
            assert sorted(
                (name, role) for role, names in lists.items() for name in names
            ) == sorted(wanted["roles"].items())
            assert getattr(recipe.blend, "weights", None) == (
                wanted["weights"]
                and {wanted["names"][one]: weight for one, weight in wanted["weights"].items()}
            )
            assert recipe.threshold == wanted["threshold"]
    assert [reloaded(visitor).file(id_.partition(":")[2]) for id_ in ids] == [b"first", b"second"]


def test_a_refused_upload_never_reaches_the_disk_and_forgetting_is_final(lab, fitted):
    visitor = Visitor("someone", lab)
    visitor.hold(b"refused")
    visitor.choose(Project("table", digest := visitor.hold(b"kept"), "data.csv"))
    reloaded(visitor)
    assert [path.name for path in visitor.folder.path.glob("files/*")] == [digest]
    visitor.forget()
    visitor.folder.save_member(next(iter(fitted["binary"].parts.models.trained.values())))  # Late.
    assert not visitor.folder.path.exists()
