"""Format version 2. What it does not restate is as in version 1."""

from typing import Literal

from ensemble_core.storage.schema import v1
from ensemble_core.storage.schema.v1 import Array, Frozen

Sign = Literal[-1, 0, 1]


class RandomForest(v1.RandomForest, frozen=True, tag="forest"):
    depth: int | None = None


class ExtraTrees(RandomForest, frozen=True, tag="extra_trees"):
    pass


class BoostedTrees(v1.BoostedTrees, frozen=True, tag="boosting"):
    leaf_rows: int | None = None
    row_share: float = 1.0
    derived: int = 0


class NeuralNet(v1.NeuralNet, frozen=True, tag="net"):
    decay: float = 0.1
    derived: int = 0


Learner = v1.DecisionTree | RandomForest | ExtraTrees | BoostedTrees | NeuralNet | v1.Linear


class Bagging(v1.Bagging, frozen=True, tag="bagging"):
    model: Learner = v1.DecisionTree(depth=8)
    resample: bool = True


class Stacking(v1.Stacking, frozen=True, tag="stacking"):
    model: Learner = v1.Linear()


class StackNet(v1.StackNet, frozen=True, tag="stacknet"):
    layers: tuple[tuple[Learner, ...], ...]


class Weighted(v1.Weighted, frozen=True, tag="weighted"):
    sharpness: float = 1.0


Method = v1.Average | Weighted | v1.Optimised | v1.Greedy | v1.Conditional | Stacking | StackNet


class Split(Frozen, frozen=True):
    by: Literal["random", "time", "group", "copies", "custom"] = "random"
    column: str | None = None
    folds: int = 5


class Setup(v1.Roles, frozen=True):
    split: Split | None = None
    weight: str | None = None
    monotone: dict[str, Literal["up", "down"]] = {}
    metric: str | None = None
    blanks: tuple[str, ...] | None = None


class Recipe(Frozen, frozen=True):
    setup: Setup
    models: tuple[Learner | Bagging | v1.Words, ...] | None = None
    blend: Method = v1.Optimised()
    threshold: float | Literal["f1", "balanced_accuracy"] | v1.Costs | None = None
    metric: str | None = None
    model_ids: tuple[int, ...] = ()
    also_tried: tuple[Learner | Bagging | v1.Words, ...] = ()


class Target(v1.Target, frozen=True):
    sign: Sign = 0


class Spelling(v1.Spelling, frozen=True):
    year_first: bool | None = None
    has_zone: bool | None = None
    unit: str | None = None
    percent_points: bool = False


class Column(v1.Column, frozen=True):
    spelling: Spelling = Spelling()
    rare: tuple[str, ...] = ()


class Note(Frozen, frozen=True):
    summary: str
    quoted: str = ""
    column: str | None = None
    undo: str | None = None


class Leak(Frozen, frozen=True):
    columns: tuple[str, ...]
    text: str


class Histogram(Frozen, frozen=True):
    edges: Array
    counts: Array


class Profile(Frozen, frozen=True):
    target: Target
    columns: tuple[Column, ...]
    split: Split
    training_rows: int
    test_rows: int
    left_out: dict[str, str]
    notes: tuple[Note, ...]
    leaks: tuple[Leak, ...]
    typical: Array
    histograms: tuple[Histogram, ...]


class TextColumn(v1.TextColumn, frozen=True):
    reads_emoji: bool = False


class TextModel(v1.TextModel, frozen=True, tag="text"):
    columns: tuple[TextColumn, ...]


class Derived(Frozen, frozen=True):
    kind: Literal["sum", "ratio", "product", "pair"]
    sources: tuple[int, ...]
    factors: tuple[float, ...] = ()


class Encoder(v1.Encoder, frozen=True):
    derived: tuple[Derived, ...] = ()
    readers: tuple[TextColumn, ...] = ()


class NetModel(v1.NetModel, frozen=True, tag="net"):
    encoder: Encoder


class TreeModel(v1.TreeModel, frozen=True, kw_only=True, tag="trees"):
    encoder: Encoder
    kind: Literal["tree", "forest", "boosted"]


class BagModel(v1.Fitted, frozen=True, tag="bag"):
    bags: tuple[TreeModel | NetModel, ...]


FittedModel = TreeModel | NetModel | BagModel | TextModel | v1.GivenModel


class Member(Frozen, frozen=True):
    name: str
    key: str
    outputs: int
    by_fold: tuple[FittedModel, ...]
    tested: FittedModel | None = None
    latest: FittedModel | None = None
    sign: Sign = 0
    seconds: float = 0.0
    slot: int = 0


class Weights(v1.Weights, frozen=True, tag="weights"):
    sharpness: float = 1.0


class Node(Frozen, frozen=True):
    name: str
    loss: float
    by_fold: tuple[TreeModel | NetModel | None, ...]
    final: TreeModel | NetModel


class Layers(v1.Blend, frozen=True, tag="layers"):
    layers: tuple[tuple[Node, ...], ...]
    restack: bool
    sign: Sign = 0


class Outcomes(Frozen, frozen=True):
    """Shuffled rows with no ids and no columns."""

    predictions: Array
    y: Array
    weights: Array | None
    typical: Array
    blended: Array


class ScoredOutcomes(Outcomes, frozen=True):
    fold: Array
    blocks: Array
    cross_fitted: Array
    is_timed: bool


class Sample(Frozen, frozen=True):
    """The first of the scored rows, if the owner asked for them."""

    values: Array
    texts: tuple[str, ...]
    ids: tuple[str, ...]


class Verdict(Frozen, frozen=True):
    rival: str
    rival_score: float
    gain: float
    low: float
    high: float


class Anchors(Frozen, frozen=True):
    metric: str
    rises: Array
    shares: Array
    mixes: Array


class Spread(Frozen, frozen=True):
    shares: tuple[float, ...]
    model: TreeModel
    floor: float


class Spreads(Frozen, frozen=True):
    spread: Spread
    out_of_fold: Array


class Record(Frozen, frozen=True):
    threshold: float
    leaderboard: v1.Scores
    verdict: Verdict
    test_scores: v1.Scores | None
    weak_spots: tuple[tuple[tuple[str, ...], str, int, float], ...] | None


class ModelFile(Frozen, frozen=True):
    recipe: Recipe
    profile: Profile
    members: tuple[Member, ...]
    absent: dict[str, str]
    blend: Weights | v1.Gated | Layers
    scored: ScoredOutcomes
    test: Outcomes | None
    sample: Sample | None
    record: Record
    importance: Anchors | None
    spreads: Spreads | None
    proof: Array | None


class ReadOptions(v1.ReadOptions, frozen=True):
    year_first: bool | None = None


class Upload(Frozen, frozen=True):
    source: str
    name: str
    options: ReadOptions = ReadOptions()


class Earlier(Frozen, frozen=True):
    change: str
    options: ReadOptions
    recipe: Recipe | None
    train: bool


class Project(v1.Source, frozen=True):
    options: ReadOptions = ReadOptions()
    recipe: Recipe | None = None
    history: tuple[Earlier, ...] = ()
    other_blends: tuple[Method, ...] = ()
    new_rows: Upload | None = None
    preferences: dict[str, bool | float | str | None] = {}


class Workspace(Frozen, frozen=True):
    version: Literal[2] = 2
    projects: tuple[Project, ...] = ()


class Entry(Frozen, frozen=True):
    nickname: str
    recipe: Recipe
    basis: str
    out_of_fold: float
    test: float


class Offer(Frozen, frozen=True):
    project: Project
    is_challenge: bool = False
    is_revealed: bool = False
    metric: str = ""
    entries: dict[str, Entry] = {}
    host: str = ""
    version: Literal[2] = 2


class NetSettings(v1.NetSettings, frozen=True):
    passes: int = 1


class OwnReviews(Frozen, frozen=True):
    files: tuple[str, ...] = ()
    name: str = ""
    labelling: v1.Labelling | None = None
    settings: NetSettings | None = None


class Reviews(Frozen, frozen=True):
    origin: Literal["bundled", "imdb", "table", "pair", "data"] = "bundled"
    sources: dict[str, OwnReviews] = {}
    version: Literal[2] = 2
