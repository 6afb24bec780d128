"""Timers and made-up tables that several benchmarks share."""

import subprocess
import time

import numpy as np
import pandas as pd
import psutil


def timed(function, *arguments, repeats=1, **settings):
    """The result, and the fastest run's seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function(*arguments, **settings)
        times.append(time.perf_counter() - started)
    return result, min(times)


def family_gigabytes(pid):
    """The resident memory of a process and its children, counting shared pages once."""
    total = 0
    try:
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    except psutil.Error:
        pass
    return total / 1e9


def in_process(*command):
    """A fresh process's output, seconds and peak gigabytes."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        while True:
            try:
                output = process.communicate(timeout=0.1)[0]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, psutil.Process(process.pid).memory_info().rss / 1e9)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return output, time.perf_counter() - started, peak


def made_up_table(rows, columns, levels=12, classes=2):
    """Mostly numbers, a fifth categories, and a target with bends and interactions."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns - columns // 5)).round(4)
    table = pd.DataFrame(x).add_prefix("x")
    signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3:12].sum(axis=1) / 3
    for at in range(columns // 5):
        count = levels if at == 0 else 12
        codes = random.integers(count, size=rows)
        table[f"c{at}"] = pd.Categorical.from_codes(codes, [f"level {n}" for n in range(count)])
        signal += random.normal(size=count)[codes] / (1 + at)
    signal += random.normal(size=rows)
    return table.assign(y=pd.qcut(signal, classes, labels=[f"class {n}" for n in range(classes)]))
