import shutil
from pathlib import Path

import msgspec
import pytest

import ensemble_core as ec
from ensemble_core.dataset.dataset import Setup
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.storage import workspace
from ensemble_core.storage.workspace import Folder, Project

FIXTURES = Path(__file__).parent / "fixtures"


def upload(folder, content):
    project = Project("table", folder.save_file(content), "t.csv", recipe=Recipe(Setup("y")))
    folder.save_project(project)
    return project


def test_only_the_latest_uploads_are_kept_and_all_can_be_forgotten():
    folder = Folder("a")
    projects = [upload(folder, bytes([n])) for n in range(7)]
    assert Folder("a").workspace().projects == tuple(projects[2:])
    assert len(list((folder.path / "files").iterdir())) == 5
    with pytest.raises(ec.InputError, match="no longer stored"):
        Folder("b").file(projects[-1].source)
    folder.forget()
    assert not folder.path.exists()


def test_members_come_back_and_are_dropped_before_uploads(fitted, monkeypatch):
    folder, member = Folder("a"), fitted["binary"].team.members[0]
    project = upload(folder, b"x" * 1000)
    folder.save_member(member)
    assert (folder.member(member.key).out_of_fold == member.out_of_fold).all()
    monkeypatch.setattr(workspace, "VISITOR_BYTES", 2000)
    folder.trim()
    assert (folder.member(member.key), len(folder.file(project.source))) == (None, 1000)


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
