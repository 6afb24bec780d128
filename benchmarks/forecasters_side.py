"""The peers' forecasts, in a Python that has statsforecast, mlforecast and LightGBM."""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from mlforecast.target_transforms import LocalStandardScaler
from statsforecast import StatsForecast
from statsforecast.models import MSTL, AutoETS, AutoTheta, SeasonalNaive

warnings.simplefilter("ignore")
path, ahead, step, season, windows = sys.argv[1:]
ahead, season, windows = int(ahead), int(season), int(windows)
table = pd.read_csv(path, parse_dates=["ds"])
times, found = np.sort(table["ds"].unique()), []
started = time.perf_counter()
for window in range(1, windows + 1):
    past = table[table["ds"] < times[-window * ahead]]
    smoothing = (MSTL if season > 24 else AutoETS)(season, alias="ETS")
    models = [
        SeasonalNaive(season, alias="last season"),
        smoothing,
        AutoTheta(season, alias="Theta"),
    ]
    trees = MLForecast(
        {"LightGBM": LGBMRegressor(n_estimators=300, learning_rate=0.05, verbosity=-1)},
        step,
        lags=sorted({1, 2, 3, season, 2 * season}),
        lag_transforms={1: [RollingMean(season)]},
        date_features=["month", "week", "dayofweek"],
        target_transforms=[LocalStandardScaler()],
    )
    local = StatsForecast(models, step).forecast(df=past, h=ahead)
    found.append(local.merge(trees.fit(past, dropna=False).predict(ahead)).merge(table))
seconds = (time.perf_counter() - started) / windows
found = pd.concat(found).drop(columns=["unique_id", "ds"])
found["average"] = found[["ETS", "Theta", "LightGBM"]].mean(axis=1)
errors = found.drop(columns="y").sub(found["y"], axis=0).abs().mean()
print(json.dumps(errors.round(2).to_dict() | {"seconds": round(seconds, 1)}))
