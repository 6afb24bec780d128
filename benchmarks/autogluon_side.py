"""Time AutoGluon on one split. Run by training.py, with AutoGluon's own Python."""

import json
import sys
import tempfile
import time

import pandas as pd
from autogluon.tabular import TabularPredictor

train_path, test_path, target, task = sys.argv[1:]
train, test = pd.read_csv(train_path), pd.read_csv(test_path)
regression = task == "regression"
metric = "root_mean_squared_error" if regression else "log_loss"

with tempfile.TemporaryDirectory() as folder:
    started = time.perf_counter()
    predictor = TabularPredictor(
        target,
        problem_type="regression" if regression else None,
        eval_metric=metric,
        path=folder,
        verbosity=0,
    ).fit(train, presets="medium_quality", time_limit=120)
    seconds = time.perf_counter() - started

    predictor.persist()
    loss = -predictor.evaluate(test)[metric]
    batch = test.sample(20_000, replace=True, random_state=0).reset_index(drop=True)
    started = time.perf_counter()
    predictor.predict(batch)
    predict_seconds = time.perf_counter() - started

print(json.dumps({"seconds": seconds, "loss": loss, "predict_seconds": predict_seconds}))
