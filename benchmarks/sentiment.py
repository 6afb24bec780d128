"""The sentiment lab on IMDB's official split."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

import ensemble_core as ec
from benchmarks.measure import timed
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.corpus import NetSettings
from ensemble_core.text.tokens import tokenise


def imdb(options):
    return [
        pd.read_csv(options.data / "text" / f"imdb_{part}.csv.gz") for part in ("train", "test")
    ]


def word_by_word_loop(documents, y, words):
    """As the lesson writes it: one NumPy row at a time."""
    inputs, outputs = np.zeros((words, 10)), np.random.default_rng(0).normal(size=10)
    for present, label in zip(documents, y, strict=True):
        hidden = np.zeros(10)
        for word in present:
            hidden += inputs[word]
        output = 1 / (1 + np.exp(-hidden @ outputs))
        delta = 0.01 * (output - label) * output * (1 - output)
        change, outputs = delta * outputs, outputs - delta * hidden
        for word in present:
            inputs[word] -= change


def review_by_review_loop(documents, y, words):
    inputs, outputs = np.zeros((words, 10)), np.random.default_rng(0).normal(size=10)
    for present, label in zip(documents, y, strict=True):
        hidden = inputs[present].sum(axis=0)
        output = 1 / (1 + np.exp(-hidden @ outputs))
        delta = 0.01 * (output - label) * output * (1 - output)
        inputs[present] -= delta * outputs
        outputs = outputs - delta * hidden


def word_pair_pipeline(texts, y):
    presence = CountVectorizer(ngram_range=(1, 2), binary=True, min_df=2).fit_transform(texts)
    positive, negative = (1 + presence[side].sum(axis=0).A1 for side in (y, ~y))
    ratios = np.log(positive / positive.sum() / (negative / negative.sum()))
    return LogisticRegression(solver="liblinear", dual=True, C=0.3).fit(
        presence.multiply(ratios).tocsr(), y
    )


def run(options, _):
    train, test = imdb(options)
    texts, labels = train["text"].tolist(), train["label"]
    peer, ours = (
        timed(CountVectorizer().fit_transform, texts, repeats=2)[1],
        timed(tokenise, texts, repeats=2)[1],
    )
    print(f"Tokenising: {ours:.2f} s, {peer / ours:.1f}× as fast as CountVectorizer")

    corpus = ec.sentiment.Corpus(texts, labels)
    for cutoff in (0.05, 0.8):
        net, ours = timed(corpus.train, 20, cutoff, repeats=5)
        kept = corpus.reviews.keeping(net.is_kept)
        documents = np.split(kept.words[: kept.starts[-1]], kept.starts[1:-1])
        accuracy = np.mean(net.predict(test["text"]) == test["label"])
        print(f"Net (20, {cutoff}): {accuracy:.1%}; train() {1000 * ours:.1f} ms")
        for loop in (word_by_word_loop, review_by_review_loop):
            peer = timed(loop, documents, corpus.y, len(corpus.words))[1]
            print(f"  {peer / ours:.0f}× {loop.__name__}, at {len(documents) / peer:,.0f} a second")

    best, ours = timed(lambda: ec.sentiment.Corpus(texts, labels).train_best(), repeats=2)
    peer = timed(word_pair_pipeline, texts, (labels == labels.max()).to_numpy())[1]
    print(
        f"Best recipe: {np.mean(best.predict(test['text']) == test['label']):.2%} in {ours:.1f} "
        f"s; word pairs {peer:.1f} s"
    )

    both = pd.concat([train, test])
    whole = ec.sentiment.Corpus(
        both["text"], both["label"], held_out=np.arange(len(both)) >= len(train)
    )
    print(f"10 × 10 grid: {timed(experiments.grid, whole, NetSettings())[1]:.1f} s")
