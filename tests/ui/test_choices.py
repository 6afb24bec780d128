"""Looking changes nothing, and work that ends later replaces no choice."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import ensemble_core as ec
from ensemble_core.dataset.setup import Setup
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.attempts import Attempt
from ensemble_core.storage.projects import METHOD, Project
from ensemble_core.storage.proposals import with_result
from ensemble_core.storage.workspace import Folder
from ensemble_core.tables.options import ReadOptions
from ensemble_core.ui.session.drawing import drawing
from ensemble_core.ui.session.keeping import wait_until_kept
from tests.helpers import dataset_of, quick_fit
from tests.ui.driver import labelled, press, visit, with_table

MODELS = (ec.Linear(), ec.DecisionTree(3))
FOUND = (ec.Linear(), ec.DecisionTree(2, name="Found"))
PAGES = ["data", "train", "blend", "check", "explain", "predict", "playground", "room"]


@pytest.fixture
def room(monkeypatch):
    monkeypatch.setattr(hosting, "room", SimpleNamespace(role_of=lambda _: "guest"))


def offer(data, **rules):
    source = Folder(challenge.OWNER).save_file(data)
    project = Project("room", source, "class.csv", recipe=Recipe(Setup("y"), MODELS, metric="rmse"))
    challenge.update(lambda _: challenge.Offer(project, metric="rmse", **rules))
    return project


def searched(began, found, dataset):
    result = Attempt(0, 1.0, began.options, found, {}, ("searched",), "rmse", 1.0, 9, "search")
    return lambda now: with_result(now, began, result, dataset)


def workbook(table):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        table.to_excel(book, sheet_name="Rows", index=False)
        summary = table[["size", "noise"]].add_prefix("mean ")[:20]
        summary.to_excel(book, sheet_name="Summary", index=False)
    return file.getvalue()


class Walk:
    """A person at the real pages, with the little that is needed to know what should be stored."""

    def __init__(self, app, table):
        self.app, self.dataset, self.search = app, dataset_of(table), None
        self.visitor = with_table(app, table, models=MODELS)
        self.ids = [self.now.id, offer(table.to_csv(index=False).encode()).id]
        setup = Setup("y", drop=("noise",), metric="mae", monotone={"size": "up"})
        book = self.visitor.hold(workbook(table))
        self.visitor.choose(
            Project("table", book, "book.xlsx", recipe=Recipe(setup, MODELS), train=True)
        )
        self.ids.append(self.now.id)

    @property
    def now(self):
        return self.visitor.workspace.current

    def there_and_back(self, page, label, other, kind="selectbox"):
        before = self.now
        found = [box for box in visit(self.app, page).get(kind) if box.label == label]
        if found and not found[0].disabled:
            for value in (other, found[0].value):
                labelled(self.app.get(kind), label).set_value(value).run()
            assert self.now.recipe == before.recipe
            self.visitor.change(before.id, lambda latest: structs.replace(latest, train=True))

    def look_at_a_sheet(self):
        self.there_and_back("data", "Sheet", "Summary")

    def look_at_a_target(self):
        self.there_and_back("data", "Target", "noise")

    def look_at_a_weight(self):
        self.there_and_back("data", "Row weights", "noise")

    def look_at_a_filter(self):
        self.there_and_back("predict", "Only rows where", "colour")

    def look_at_refit(self):
        self.there_and_back("predict", "Refit on all rows", True, "toggle")

    def open_another_table(self):
        others = [id_ for id_ in self.ids if id_ != self.now.id]
        self.ids.append(self.ids.pop(self.ids.index(others[0])))
        before = self.visitor.workspace.find(others[0])
        labelled(
            visit(self.app, "data").selectbox, "Or pick an example or an earlier file"
        ).set_value(others[0]).run()
        assert self.now.id == others[0]
        assert before in (None, self.now)

    def drag(self):
        names = [model.label for model in self.now.recipe.models]
        blend = ec.Weighted(
            {name: len(self.now.history) + at + 1.0 for at, name in enumerate(names)}
        )
        self.visitor.change(self.now.id, lambda latest: latest.with_recipe("weights", blend=blend))

    def rename(self):
        before = self.now.recipe.lineup(self.dataset)
        after = before | {0: structs.replace(before[0], name=f"Mine {len(self.now.history)}")}
        self.visitor.change(self.now.id, lambda latest: latest.with_models("name", before, after))

    def begin_a_search(self):
        self.search = self.now

    def end_the_search(self):
        if (began := self.search) is None:
            return
        wait_until_kept(self.visitor, 60)
        self.search, current, before = None, self.now.id, self.visitor.workspace.find(began.id)
        models = (began.recipe.models[0], FOUND[1])
        found = structs.replace(began.recipe, models=models, model_ids=(0, 1), blend=ec.Optimised())
        self.visitor.finish(began.id, searched(began, found, self.dataset))
        after = self.visitor.workspace.find(began.id)
        assert self.now.id == current
        assert after.attempts[-1].recipe.models[1] == FOUND[1]
        assert after.recipe.models[0] == before.recipe.models[0]
        weights = [
            list(getattr(side.recipe.blend, "weights", {}).values()) for side in (began, before)
        ]
        if weights[0] == weights[1]:
            assert after.recipe.models[1] == FOUND[1]
        else:
            assert after.recipe == before.recipe


def choices_in(workspace):
    """A training that finishes adds an attempt."""
    return [structs.replace(one, attempts=(), attempts_made=0) for one in workspace.projects]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_walk(app, room, make_table, seed):
    random, walk = np.random.default_rng(seed), Walk(app, make_table(rows=120))
    actions = [
        name for name in vars(Walk) if name[0] != "_" and name not in ("now", "there_and_back")
    ]
    for action in [*random.permutation(actions), *random.permutation(actions)]:
        getattr(walk, action)()
        stored = choices_in(walk.visitor.workspace)
        visit(app, random.choice(PAGES))
        assert choices_in(walk.visitor.workspace) == stored


def test_nothing_is_stored_while_a_page_is_drawn(app, make_table):
    visitor = with_table(app, make_table())
    with drawing(), pytest.raises(RuntimeError):
        visitor.choose(Project("example", "concrete", "Concrete"))


def test_a_search_that_is_undone_or_unseen_waits_to_be_used(app, make_table):
    visitor = with_table(app, table := make_table(), models=MODELS)
    began = visitor.workspace.current
    visit(app, "blend")
    found = structs.replace(began.recipe, models=FOUND)
    visitor.finish(began.id, searched(began, found, dataset_of(table)))
    labelled(app.selectbox, "Method").select("By hand").run()  # The page still has the old models.
    assert visitor.workspace.current.recipe.models == MODELS
    (result,) = (one for one in visitor.workspace.current.attempts if one.kind == "search")
    visitor.change(began.id, lambda now: now.restored(result.number))
    assert visitor.workspace.current.recipe.models == FOUND
    press(visit(app, "data"), "Undo")
    assert visitor.workspace.current.recipe.models == MODELS


def test_hand_weights_outlast_a_look_at_other_methods():
    mine, screen = ec.Weighted({"a": 0.9, "b": 0.1}), ec.Weighted({"a": 0.5, "b": 0.5})
    project = Project("example", "x", "x", recipe=Recipe(Setup("y"))).with_recipe(
        "weights", blend=mine
    )
    for method in (ec.Average(), screen, ec.Greedy(), screen):
        project = project.with_recipe(METHOD, blend=method)
        assert mine in project.other_blends


def test_a_look_at_another_target_loses_nothing_and_sheets_keep_theirs_apart():
    mine = ec.Weighted({"a": 0.9, "b": 0.1})
    recipe = Recipe(Setup("y", weight="w", monotone={"a": "up"}), blend=ec.Greedy())
    start = Project("example", "x", "x", recipe=recipe, other_blends=(mine,))

    def aim(project, target):
        return project.with_setup("target", project.recipe.setup.with_role(target, "target"))

    back = aim(aim(start, "w"), "y")
    assert (back.recipe, back.other_blends) == (recipe, (mine,))
    elsewhere = structs.replace(aim(start, "z"), options=ReadOptions(sheet="Other"))
    assert not aim(elsewhere, "y").recipe.setup.monotone


def test_a_result_outlasts_other_choices_and_replaces_none(app, make_table):
    visitor = with_table(app, table := make_table(), models=MODELS)
    began = visitor.workspace.current
    visit(app, "data")
    found = structs.replace(began.recipe, models=FOUND)
    visitor.finish(began.id, searched(began, found, dataset_of(table)))
    labelled(app.selectbox, "Row weights").select("noise").run()
    recipe = visitor.workspace.current.recipe
    assert (recipe.models, recipe.setup.weight) == (FOUND, "noise")


def test_undo_does_not_restart_what_was_cancelled():
    project = Project("example", "x", "x", recipe=Recipe(Setup("y")), train=True)
    assert not project.with_recipe("weights", blend=ec.Average()).cancelled().undone().train


def test_a_direction_comes_back_with_its_column():
    setup = Setup("y", monotone={"a": "up"})
    for role in ("left out", "id", "weight"):
        assert not setup.with_role("a", role).monotone
        assert setup.with_role("a", role).with_role("a", "feature").monotone == setup.monotone
    label = structs.replace(setup, kinds={"a": "category"}).with_usable_directions()
    assert not label.monotone
    assert structs.replace(label, kinds={}).with_usable_directions() == setup


def test_a_model_can_be_added_when_all_are_set_aside(app, make_table):
    visitor = with_table(app, make_table(), models=(ec.NeuralNet(),))
    setup = Setup("y", monotone={"size": "up"})
    visitor.change(visitor.workspace.current.id, lambda now: now.with_setup("direction", setup))
    assert "Add another model" in visit(app, "train").error[0].value
    assert "Add a model" in [button.label for button in app.get("menu_button")]


def test_a_guests_blend_outlasts_their_own_copy(app, room, make_table):
    table = make_table()
    hosts = offer(table.to_csv(index=False).encode(), is_challenge=True, submissions=5)
    visitor = visit(app, "data").session_state["tab"].visitor
    visitor.choose(structs.replace(hosts, train=True).with_recipe("weights", blend=ec.Average()))
    with_table(app, table, models=MODELS)
    visit(app, "room")
    assert visitor.workspace.find(hosts.id).recipe.blend == ec.Average()


def test_a_challenge_ranks_on_one_half_and_decides_on_the_other(make_table):
    table = make_table()
    model = quick_fit(table, models=MODELS)
    project = Project("room", "digest", "t.csv", recipe=model.recipe)
    challenge.update(lambda _: challenge.Offer(project, True, submissions=2))
    dataset = model.parts.models.rows
    is_public = challenge.public_rows(dataset)
    assert abs(is_public.mean() - 0.5) < 0.02

    def send(chosen):
        entry = challenge.entry_for("me", chosen.parts, challenge.current())
        challenge.submit("guest", project, entry)
        return entry

    entry, rows = send(model), table.iloc[dataset.test]
    squares = (model.predict(rows) - rows["y"]) ** 2
    halves = [squares[half].mean() ** 0.5 for half in (is_public, ~is_public)]
    assert [entry.public, entry.test] == pytest.approx(halves)
    send(model)  # The same again uses nothing up.
    send(model.with_blend(ec.Average()))
    with pytest.raises(ec.InputError, match="all 2 submissions"):
        send(model)


def test_a_control_that_is_behind_cannot_put_its_old_value_back(app, make_table):
    visitor = with_table(app, make_table(), models=MODELS)
    behind = labelled(visit(app, "blend").selectbox, "Method")
    blend = ec.Weighted({"Linear model": 1.0})
    visitor.change(visitor.workspace.current.id, lambda now: now.with_recipe("it", blend=blend))
    assert labelled(app.run().selectbox, "Method").key != behind.key
    chosen = labelled(app.selectbox, "Method")
    chosen.select("Average").run()
    assert labelled(app.selectbox, "Method").key == chosen.key  # It keeps the focus.
