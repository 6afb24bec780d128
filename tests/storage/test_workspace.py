import json
import shutil
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest

import ensemble_core as ec
from ensemble_core.dataset.setup import Setup
from ensemble_core.models.member import Trained
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.storage import workspace
from ensemble_core.storage.projects import Project
from ensemble_core.storage.workspace import Folder

FIXTURES = Path(__file__).parents[1] / "fixtures"


def upload(folder, content):
    project = Project("table", folder.save_file(content), "t.csv", recipe=Recipe(Setup("y")))
    folder.save("workspace", after := folder.workspace().with_project(project))
    folder.keep_only(after.files)
    return project


def test_only_the_latest_uploads_are_kept_and_all_can_be_forgotten():
    folder = Folder("a")
    projects = [upload(folder, bytes([n])) for n in range(7)]
    assert Folder("a").workspace().projects == tuple(projects)
    assert len(list((folder.path / "files").iterdir())) == 7
    with pytest.raises(ec.InputError, match="no longer stored"):
        Folder("b").file(projects[-1].source)
    folder.forget()
    assert not folder.path.exists()


def test_members_come_back_and_are_dropped_before_uploads(fitted, monkeypatch):
    folder, models = Folder("a"), fitted["binary"].parts.models
    trained = Trained(models.members[0], models.out_of_fold.predictions[0])
    folder.save_member(trained)
    assert not folder.path.exists()  # A late result never brings a forgotten folder back.
    project = upload(folder, b"x" * 1000)
    folder.save_member(trained)
    assert (folder.member(trained.member.key).out_of_fold == trained.out_of_fold).all()
    monkeypatch.setattr(workspace, "VISITOR_BYTES", 2000)
    folder.trim()
    assert (folder.member(trained.member.key), len(folder.file(project.source))) == (None, 1000)


@pytest.fixture
def old_home(tmp_path):
    shutil.copytree(FIXTURES / "version-1" / "home", tmp_path / "home")


def test_a_version_1_workspace_with_an_upload_and_reviews_opens_whole(old_home):
    folder = Folder("visitor")
    for _ in range(2):  # As it was found, and as it is then written.
        example, own = folder.workspace().projects
        assert (example.recipe.blend, own.reveals, own.options.day_first) == (ec.Greedy(5), 2, True)
        assert own.recipe.setup == Setup(
            "y",
            drop=("review",),
            seed=3,
            split=ec.Split("random"),
            old_folds={"drop": ("review",), "keep": (), "ids": ()},
        )
        assert own.recipe.blend == ec.Conditional(
            "size", None, 0.0, {"Line": 1.0}, {"Decision tree": 1.0}
        )
        reviews = folder.reviews()
        chosen = reviews.sources[reviews.origin]
        assert (chosen.labelling.positive, chosen.settings.min_count) == (("gold",), 2)
        assert folder.file(chosen.files[0]) == (FIXTURES / "version-1" / "table.csv").read_bytes()
        folder.save("workspace", folder.workspace())
        folder.save("reviews", reviews)


def test_a_version_1_project_keeps_the_task_that_it_was_given(make_table):
    folder = Folder("a")
    source = folder.save_file(
        make_table().assign(y=np.arange(400) % 5).rename(columns={"y": "stars"}).to_csv().encode()
    )
    project = {
        "origin": "table",
        "source": source,
        "name": "t.csv",
        "recipe": {"setup": {"target": "stars"}},
    }
    (folder.path / "workspace.json").write_text(json.dumps({"version": 1, "projects": [project]}))
    assert folder.workspace().current.recipe.setup.task == "classification"


def test_a_version_1_challenge_goes_on(old_home):
    offer = challenge.current()
    assert offer.standings()["out of fold"].round(6).tolist() == [2.441804, 2.556989]
    challenge.submit(
        "c", offer.project, challenge.Entry("third", offer.project.recipe, "cross-fitted", 1.0, 2.0)
    )
    assert challenge.current().standings()["nickname"].tolist() == ["third", "first", "second"]


def test_a_workspace_from_the_first_release_still_opens():
    folder = Folder("a")
    folder.path.mkdir(parents=True)
    shutil.copy(FIXTURES / "workspace-1.json", folder.path / "workspace.json")
    (project,) = folder.workspace().projects
    assert project.options.kinds == {"zip": "category"}
    assert project.recipe.models[0] == ec.BoostedTrees(name="Slow", learning_rate=0.02)
    assert (project.recipe.blend, project.recipe.threshold) == (
        ec.Weighted({"Slow": 0.7, "Linear model": 0.3}),
        ec.Costs(1, 5),
    )


def test_the_challenge_hides_test_scores_and_refuses_unfair_entries():
    project = Project("room", "digest", "t.csv", recipe=Recipe(Setup("y")))
    challenge.update(lambda _: challenge.Offer(project, is_challenge=True))

    def enter(visitor, nickname, tuned, test, recipe=project.recipe):
        challenge.submit(
            visitor, project, challenge.Entry(nickname, recipe, "cross-fitted", tuned, test)
        )

    enter("a", "first", 9, 9)
    enter("a", "first", 1, 4)
    enter("b", "second", 2, 3)
    with pytest.raises(ec.InputError, match="taken"):
        enter("c", "FIRST", 0, 0)
    with pytest.raises(ec.InputError, match="not on the challenge's table"):
        enter("c", "third", 0, 0, Recipe(Setup("y", seed=1)))
    assert "test" not in challenge.current().standings()
    challenge.update(lambda offer: msgspec.structs.replace(offer, is_revealed=True))
    assert challenge.current().standings()[["nickname", "places gained"]].to_numpy().tolist() == [
        ["second", 1],
        ["first", -1],
    ]
    with pytest.raises(ec.InputError, match="not open"):
        enter("c", "late", 0, 0)


def test_saving_a_member_looks_at_other_visitors_only_when_the_disk_may_be_full(
    fitted, monkeypatch
):
    members = list(fitted["binary"].parts.models.trained.values())
    first, second = Folder("first"), Folder("second")
    for folder in (first, second):
        upload(folder, b"x" * 1000)
    first.save_member(members[0])
    scanned, glob = set(), Path.glob
    monkeypatch.setattr(Path, "glob", lambda path, names: scanned.add(path) or glob(path, names))
    second.save_member(members[1])
    assert scanned == {second.path}
    monkeypatch.setattr(workspace, "TOTAL_BYTES", 3000)
    second.save_member(members[2])
    assert first.member(members[0].member.key) is None


def test_a_workspace_that_cannot_be_read_is_kept_with_its_uploads():
    folder = Folder("a")
    project = upload(folder, b"precious")
    (folder.path / "workspace.json").write_text('{"version": 99}')
    assert folder.workspace().projects == ()
    assert folder.was_unreadable
    upload(folder, b"later")
    (aside,) = folder.path.glob("unreadable/*")
    assert (aside / "workspace.json").read_text() == '{"version": 99}'
    assert (aside / "uploads" / project.source).read_bytes() == b"precious"


def test_uploads_never_go_by_themselves_but_a_guests_may_expire(monkeypatch):
    monkeypatch.setattr(workspace, "VISITOR_BYTES", 2000)
    monkeypatch.setattr(workspace, "TOTAL_BYTES", 5000)
    own, guest, newcomer = Folder("own"), Folder("guest"), Folder("newcomer")
    guest.mark_as_guest(True)
    files = {folder: upload(folder, b"x" * 1700).source for folder in (own, guest)}
    own.mark_as_guest(True)  # Their work began before the room did.
    assert own.expiry() is None and guest.expiry() > time.time() + 29 * 86_400
    for folder in (own, newcomer):
        with pytest.raises(ec.InputError, match="no room"):
            folder.require_room(1500)
    assert all(folder.file(digest) for folder, digest in files.items())
    monkeypatch.setattr(workspace, "GUEST_SECONDS", -1)
    newcomer.require_room(1500)
    assert own.file(files[own]) and not guest.path.exists()
