"""Training on large, wide and many-class tables, and the evaluator beside the libraries' own."""

import sys

import lightgbm
import numpy as np
from sklearn.ensemble import RandomForestRegressor

import ensemble_core as ec
from benchmarks.measure import in_process, made_up_table, timed
from ensemble_core.models import trees

SHAPES = {
    "100,000 × 30": (100_000, 30),
    "1,000,000 × 30": (1_000_000, 30),
    "5,000 × 1,000": (5_000, 1_000),
    "200,000 × 10, with 50,000 levels": (200_000, 10, 50_000),
    "20,000 × 20, with 100 classes": (20_000, 20, 12, 100),
}


def run(options, scratch):
    files = {
        "letter (26 classes)": (options.data / "tables" / "letter.csv.gz", "letter"),
        "clothing reviews": (
            options.data / "text" / "womens_clothing_reviews.csv.gz",
            "Recommended IND",
            "Rating",
        ),
        "IMDB as a table (long texts)": (options.data / "text" / "imdb_train.csv.gz", "label"),
    }
    for at, (name, shape) in enumerate(SHAPES.items()):
        made_up_table(*shape).to_parquet(path := scratch / f"{at}.parquet")
        files[name] = (path, "y")
    for name, arguments in files.items():
        output, _, peak = in_process(sys.executable, "-m", "benchmarks.scale", *arguments)
        print(f"{name}: {output.strip()}; peak {peak:.1f} GB", flush=True)

    x = np.random.default_rng(0).normal(size=(50_000, 20)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + np.sin(x[:, 2:8]).sum(axis=1)
    booster = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(x, y), 300)
    forest = RandomForestRegressor(20, max_leaf_nodes=2048, max_features=0.3).fit(x, y)
    for name, peer, plain in (
        (
            "LightGBM",
            lambda: booster.predict(x, num_threads=1),
            trees.from_lightgbm(booster.model_to_string(), 1),
        ),
        (
            "scikit-learn's forest",
            lambda: forest.predict(x),
            trees.from_scikit_learn(forest.estimators_),
        ),
    ):
        print(
            "The same trees, one thread: "
            f"{timed(peer, repeats=3)[1] / timed(plain.total, x, repeats=3)[1]:.1f}× as fast as "
            f"{name}"
        )


def one_table(path, target, *drop):
    table = ec.read_table(path)
    model, seconds = timed(ec.fit, table, target, drop=drop)
    losses = model.leaderboard.iloc[:, 0]
    waterfall, importance = timed(model.explain, table.iloc[[0]])[1], timed(model.importance)[1]
    line = (
        f"fit {seconds:.1f} s, waterfall {waterfall:.1f} s, importance {importance:.1f} s, loss "
        f"{losses['Blend']:.3f}"
    )
    if "Text model" in losses and len(losses) > 3:
        line += f" (best other model {losses.drop(['Blend', 'Text model']).min():.3f})"
    print(line)


if __name__ == "__main__":
    one_table(*sys.argv[1:])
