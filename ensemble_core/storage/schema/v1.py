"""Format version 1: model files, workspaces, the room's offer, and the sentiment lab's choices."""

from typing import Literal

from msgspec import Struct

Kind = Literal["number", "category", "date", "text"]
Label = bool | int | float | str


class Frozen(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Array(Frozen, frozen=True):
    """Names a zip entry of raw little-endian values, in row order."""

    entry: str
    dtype: Literal["<f8", "<f4", "<i8", "<i4", "<u4", "|i1"]
    shape: tuple[int, ...]


class Family(Frozen, frozen=True, kw_only=True, tag_field="family"):
    name: str = ""


class DecisionTree(Family, frozen=True, tag="tree"):
    depth: int = 3
    leaf_rows: int = 5


class RandomForest(Family, frozen=True, tag="forest"):
    trees: int | None = None
    leaf_rows: int | None = None
    column_share: float | None = None


class ExtraTrees(RandomForest, frozen=True, tag="extra_trees"):
    pass


class BoostedTrees(Family, frozen=True, tag="boosting"):
    leaves: int | None = None
    learning_rate: float | None = None
    rounds: int | None = None
    column_share: float | None = None
    random_cuts: bool = False
    loss: Literal["squared", "absolute", "huber"] = "squared"


class NeuralNet(Family, frozen=True, tag="net"):
    layers: tuple[int, ...] | None = None
    epochs: int | None = None
    learning_rate: float = 0.01
    ramps: int | None = None


class Linear(Family, frozen=True, tag="linear"):
    penalty: float | None = None


class Words(Linear, frozen=True, tag="text"):
    pass


Learner = DecisionTree | RandomForest | ExtraTrees | BoostedTrees | NeuralNet | Linear


class Bagging(Family, frozen=True, tag="bagging"):
    model: Learner = DecisionTree(depth=8)
    bags: int = 10
    row_share: float = 1.0
    column_share: float = 1.0


class Method(Frozen, frozen=True, tag_field="method"):
    pass


class Average(Method, frozen=True, tag="average"):
    pass


class Weighted(Method, frozen=True, tag="weighted"):
    weights: dict[str, float]


class Optimised(Method, frozen=True, tag="optimised"):
    pass


class Greedy(Method, frozen=True, tag="greedy"):
    steps: int = 20


class Conditional(Method, frozen=True, tag="conditional"):
    column: str | None = None
    model: str | None = None
    cut: float | None = None
    below: dict[str, float] | None = None
    above: dict[str, float] | None = None


class Stacking(Method, frozen=True, tag="stacking"):
    model: Learner = Linear()


class StackNet(Method, frozen=True, tag="stacknet"):
    layers: tuple[tuple[Learner, ...], ...]
    restack: bool = False


class Costs(Frozen, frozen=True):
    false_positive: float = 1.0
    false_negative: float = 1.0


class Split(Frozen, frozen=True):
    by: Literal["random", "time", "group"] = "random"
    column: str | None = None
    folds: int = 5


class Roles(Frozen, frozen=True):
    target: str
    task: Literal["regression", "classification"] | None = None
    positive: Label | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    kinds: dict[str, Kind] = {}
    test_size: float = 0.2
    seed: int = 0


class Setup(Roles, frozen=True):
    split: Split = Split()


class Recipe(Frozen, frozen=True):
    setup: Setup
    models: tuple[Learner | Bagging | Words, ...] | None = None
    blend: Average | Weighted | Optimised | Greedy | Conditional | Stacking | StackNet = Optimised()
    threshold: float | Literal["f1"] | Costs = 0.5


class Target(Frozen, frozen=True):
    name: str
    classes: tuple[Label, ...] = ()
    positive: int = 0


class Spelling(Frozen, frozen=True):
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None


class Column(Frozen, frozen=True):
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    spelling: Spelling = Spelling()


class Encoder(Frozen, frozen=True):
    width: int
    dates: tuple[int, ...]
    inputs: Array
    tables: Array


class Trees(Frozen, frozen=True):
    roots: Array
    first_output: Array
    left: Array
    test: Array
    threshold: Array
    values: Array
    counts: Array


class Link(Frozen, frozen=True):
    kind: str
    shift: Array
    scale: float = 1.0
    cap: float = 1e300


class Fitted(Frozen, frozen=True, tag_field="model"):
    pass


class TreeModel(Fitted, frozen=True, tag="trees"):
    encoder: Encoder
    trees: Trees
    link: Link
    curves: dict[str, Array] = {}


class NetModel(Fitted, frozen=True, tag="net"):
    encoder: Encoder
    sizes: tuple[int, ...]
    parameters: Array
    link: Link
    curves: dict[str, Array] = {}


class BagModel(Fitted, frozen=True, tag="bag"):
    bags: tuple[TreeModel | NetModel, ...]


class Phrases(Frozen, frozen=True):
    words: tuple[str, ...]
    longer: tuple[Array, ...]


class TextColumn(Frozen, frozen=True):
    position: int
    phrases: Phrases
    rarity: Array
    weights: Array


class TextModel(Fitted, frozen=True, tag="text"):
    columns: tuple[TextColumn, ...]
    link: Link


class GivenModel(Fitted, frozen=True, tag="given"):
    name: str
    positions: tuple[int, ...]
    classes: int
    positive: int


FittedModel = TreeModel | NetModel | BagModel | TextModel | GivenModel


class Member(Frozen, frozen=True):
    name: str
    out_of_fold: Array
    key: str
    by_fold: tuple[FittedModel, ...]
    latest: FittedModel | None = None
    seconds: float = 0.0


class Blend(Frozen, frozen=True, tag_field="blend"):
    pass


class Weights(Blend, frozen=True, tag="weights"):
    shares: tuple[float, ...]


class Gate(Frozen, frozen=True):
    position: int
    is_member: bool = False
    output: int = 0
    order: tuple[int, ...] = ()


class Gated(Blend, frozen=True, tag="gated"):
    gate: Gate
    cut: float
    below: tuple[float, ...]
    above: tuple[float, ...]


class Node(Frozen, frozen=True):
    name: str
    loss: float
    by_fold: tuple[TreeModel | NetModel, ...]
    final: TreeModel | NetModel


class Layers(Blend, frozen=True, tag="layers"):
    layers: tuple[tuple[Node, ...], ...]
    restack: bool


class Scores(Frozen, frozen=True):
    models: tuple[str, ...]
    metrics: tuple[str, ...]
    values: Array
    basis: tuple[str, ...] | None = None


class Verdict(Frozen, frozen=True):
    rival: str
    rival_loss: float
    gain: float
    low: float
    high: float


class Sample(Frozen, frozen=True):
    values: Array
    texts: tuple[str, ...]
    y: Array
    fold: Array
    shuffled: Array
    names: tuple[str, ...]
    cross_fitted: Array


class ModelFile(Frozen, frozen=True):
    recipe: Recipe
    target: Target
    columns: tuple[Column, ...]
    members: tuple[Member, ...]
    blend: Weights | Gated | Layers
    threshold: float
    sample: Sample
    training_rows: int
    test_rows: int
    left_out: dict[str, str]
    notes: tuple[str, ...]
    leaderboard: Scores
    verdict: Verdict
    test_scores: Scores | None


class ReadOptions(Frozen, frozen=True):
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    kinds: dict[str, Kind] = {}
    keep_rows: bool = False
    unmerged: tuple[str, ...] = ()


class Source(Frozen, frozen=True):
    origin: Literal["example", "room", "table", "predictions", "model"]
    source: str
    name: str
    train: bool = False
    reveals: int = 0
    revealed: str = ""


class Project(Source, frozen=True):
    options: ReadOptions = ReadOptions()
    recipe: Recipe | None = None


class Workspace(Frozen, frozen=True):
    version: Literal[1] = 1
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
    version: Literal[1] = 1


class Labelling(Frozen, frozen=True):
    text: str
    label: str
    positive: tuple[str, ...] | None = None
    negative: tuple[str, ...] | None = None
    cut: float | None = None


class NetSettings(Frozen, frozen=True):
    min_count: int = 20
    polarity_cutoff: float = 0.05
    evidence_count: int = 50
    hidden: int = 10
    learning_rate: float = 0.01


class Reviews(Frozen, frozen=True):
    origin: Literal["bundled", "imdb", "table", "pair"] = "bundled"
    files: tuple[str, ...] = ()
    name: str = ""
    labelling: Labelling | None = None
    settings: NetSettings = NetSettings()
    version: Literal[1] = 1
