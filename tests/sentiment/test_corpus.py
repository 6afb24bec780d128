import re
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

import ensemble_core as ec
from ensemble_core.sentiment import best, experiments
from ensemble_core.sentiment.corpus import NetSettings
from ensemble_core.text.phrases import learn_phrases
from ensemble_core.text.tokens import tokenise


@pytest.fixture(scope="module")
def reviews():
    """Unequal classes, sorted by label."""
    random = np.random.default_rng(0)
    neutral = ["the", "film", "was", "and", "très", "plot"]
    sides = {"bad": ["awful", "dull", "плохо"], "good": ["great", "fun", "好"]}
    labels = ["bad"] * 150 + ["good"] * 450
    texts = [
        " ".join(
            [
                *random.choice(neutral, 9),
                *random.choice(sides[one] * 6 + sides["bad"] + sides["good"], 3),
            ]
        )
        for one in labels
    ]
    return [*texts[:-2], "", None], labels


def test_tokens():
    tokens = tokenise(["Don’t<br /><br />STOP, café!", "", None, "'x'-y 好吃 cafe\u0301"])
    assert tokens.words.take(tokens.ids).to_pylist() == [
        "don't",
        "stop",
        "café",
        "!",
        "x",
        "y",
        "好",
        "吃",
        "café",
    ]
    assert tokens.starts.tolist() == [0, 4, 4, 4, 9]


def test_the_net_matches_the_lessons_loop(reviews):
    corpus = ec.sentiment.Corpus(*reviews, test_size=0.2)
    net = corpus.train(min_count=5, polarity_cutoff=0.3, hidden=7, learning_rate=0.05)
    documents = [corpus.texts[at].split() for at in corpus.training]
    negative, positive = (
        Counter(
            word
            for words, y in zip(documents, corpus.y, strict=True)
            if y == side
            for word in words
        )
        for side in (0, 1)
    )
    counts, vocabulary = negative + positive, set()
    for word, count in counts.items():
        ratio = (positive[word] * counts.total() / 2 / positive.total()) / (
            negative[word] * counts.total() / 2 / negative.total() + 1
        )
        if count > 5 and (count < 50 or abs(np.log(ratio if ratio > 1 else ratio + 0.01)) >= 0.3):
            vocabulary.add(word)
    assert set(net.vocabulary) == vocabulary == {"awful", "dull", "плохо", "great", "fun", "好"}

    inputs, outputs = np.zeros((6, 7)), np.random.default_rng(0).normal(size=7)
    for words, y in zip(documents, corpus.y, strict=True):
        present = np.isin(net.vocabulary, words)
        hidden = inputs[present].sum(axis=0)
        output = 1 / (1 + np.exp(-hidden @ outputs))
        delta = (output - y) * output * (1 - output)
        inputs[present] -= 0.05 * delta * outputs
        outputs = outputs - 0.05 * delta * hidden
    np.testing.assert_allclose(net.input_weights, inputs, rtol=1e-9)
    np.testing.assert_allclose(net.output_weights, outputs, rtol=1e-9)


def test_both_models_learn_and_their_words_add_up(reviews):
    corpus = ec.sentiment.Corpus(*reviews, test_size=0.2)
    for model in (corpus.train(), corpus.train_best()):
        assert corpus.evaluate(model).accuracy > 0.88
        np.testing.assert_allclose(
            corpus.evaluate(model).log_odds, model.log_odds(corpus.texts[corpus.held_out])
        )
        assert model.predict(["Great fun 好!", "awful, dull плохо", ""]).tolist() == [
            "good",
            "bad",
            "good",
        ]
        text = "The film was great, great fun<br />zzz"
        reading = model.explain(text)
        assert reading.log_odds == pytest.approx(model.log_odds([text])[0], rel=1e-12)
        assert reading.pieces[-1] == ("zzz", None)
        assert reading.pieces[3][1] > 0


def test_phrases_match_count_vectorizer(reviews):
    texts = reviews[0][:100]
    phrases, columns = learn_phrases(tokens := tokenise(texts), 3)
    presence = phrases.presence(tokens, columns)
    counts = (
        CountVectorizer(ngram_range=(1, 3), token_pattern=r"\w+").fit_transform(texts).toarray()
    )
    repeated = counts[:, (counts > 0).sum(axis=0) >= 2] > 0
    np.testing.assert_array_equal(
        (presence.astype(int) @ presence.T).toarray(), repeated.astype(int) @ repeated.T
    )
    assert (phrases.presence(tokens) != presence).nnz == 0


def test_the_logistic_solver_matches_liblinear(reviews):
    phrases, _ = learn_phrases(tokens := tokenise(reviews[0]), 2)
    presence, y, random = (
        phrases.presence(tokens),
        np.equal(reviews[1], "good") * 1,
        np.random.default_rng(0),
    )
    values, scales = random.uniform(0.2, 2, len(phrases)), random.uniform(0.5, 1, len(y))
    weights, bias = best.fit_logistic(presence, y, values**2, scales, 0.1, 0, 60)
    peer = LogisticRegression(
        C=0.1, solver="liblinear", tol=1e-8, intercept_scaling=best.BIAS_SIZE**0.5
    )
    peer.fit(presence.toarray() * values * scales[:, None], y)
    np.testing.assert_allclose(
        [*weights, bias], [*peer.coef_[0] * values, *peer.intercept_], atol=2e-3
    )


def test_held_out_reviews_give_no_word_a_polarity(reviews):
    texts, labels = reviews
    is_held = np.arange(600) % 5 == 0
    marked = [
        f"{text} secret{label}" if held else text
        for text, label, held in zip(texts, labels, is_held, strict=True)
    ]
    net = ec.sentiment.Corpus(marked, labels, held_out=is_held).train(0, 0)
    assert not any(word.startswith("secret") for word in net.vocabulary)


def test_ratings_and_several_classes(reviews):
    stars = [1 + at % 2 if label == "bad" else 3 + at % 3 for at, label in enumerate(reviews[1])]
    with pytest.raises(ec.InputError, match="5 labels"):
        ec.sentiment.Corpus(reviews[0], stars)
    assert ec.sentiment.Corpus(reviews[0], stars, cut=3).y.sum() == 450
    ends = ec.sentiment.Corpus(reviews[0], stars, positive=5, negative=1)
    assert (len(ends.y), ends.train().predict(["great fun"]).tolist()) == (225, [5])


def test_cutoffs_that_leave_no_words_say_so(reviews):
    with pytest.raises(ec.InputError, match=re.escape("leave no words")):
        ec.sentiment.Corpus(*reviews).train(polarity_cutoff=9)


def test_the_best_trade_offs_are_those_that_nothing_beats(reviews):
    corpus = ec.sentiment.Corpus(*reviews, test_size=0.2)
    grid = experiments.grid(corpus, NetSettings())
    for one in grid.itertuples():
        beaten = (grid["reviews_a_second"] > one.reviews_a_second) & (
            grid["accuracy"] >= one.accuracy
        )
        assert not (one.is_best and beaten.any())
    assert grid[grid["is_best"]]["accuracy"].max() == grid["accuracy"].max()
    assert (
        experiments.learning_curve(corpus, corpus.usual_settings)["accuracy"].iloc[-1]
        == corpus.evaluate(corpus.train()).accuracy
    )
