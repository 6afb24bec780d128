import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.choice import Labelling
from ensemble_core.sentiment.classifier import verdicts
from ensemble_core.sentiment.corpus import Corpus, NetSettings
from ensemble_core.sentiment.themes import Themes, groups_of
from ensemble_core.text.tokens import tokenise


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    stars = random.integers(1, 6, 400)
    praise, complaints = (
        ["fits well", "lovely", "soft", "😍", "great value"],
        ["too small", "itchy", "fell apart", "😡", "awful"],
    )
    texts = [
        " ".join(
            [
                *(f"word{n}" for n in random.integers(80, size=4)),
                random.choice(praise if star > 3 else complaints),
            ]
        )
        for star in stars
    ]
    return pd.DataFrame(
        {
            "verified": random.random(400) < 0.5,
            "review": texts,
            "stars": stars,
            "day": pd.date_range("2024-01-01", periods=400),
        }
    )


@pytest.fixture(scope="module")
def films():
    return Corpus(*ec.example("reviews").to_numpy().T, test_size=0.2)


def test_the_label_is_the_column_that_the_text_predicts(shop):
    assert Labelling.guess(shop) == Labelling("review", "stars", cut=4)


def test_the_usual_net_suits_a_hundred_reviews_and_reads_emoji(shop):
    corpus = Corpus(shop["review"], shop["stars"], cut=4, held_out=np.arange(400) >= 100)
    net = corpus.train()
    assert corpus.evaluate(net).accuracy > max(
        0.85, corpus.evaluate(corpus.train_best()).accuracy - 0.04
    )
    assert net.predict(["so😍", "😡😡"]).tolist() == ["positive", "negative"]
    assert corpus.train(5, 0.05).settings == NetSettings(5, 0.05)


def test_the_best_recipe_understands_negation(films):
    model = films.train_best()
    good, not_good, bad, not_bad = model.log_odds(["good", "not good", "bad", "not bad"])
    assert not_good < -0.5 < 0 < good
    assert not_bad > max(bad, 0)
    assert model.predict(
        ["It was great.", "It wasn't very great.", "Not long. Great."]
    ).tolist() == ["positive", "negative", "positive"]


def test_the_histogram_shows_every_word_that_is_kept(films):
    settings = NetSettings(polarity_cutoff=100)
    assert experiments.histogram(films, settings)[1].sum() == films.kept(settings).sum() > 0


def test_the_unsure_band_trades_answers_for_accuracy(films):
    results = films.evaluate(films.train())
    table = results.answering(np.array([0.5, 0.8]))
    is_sure = verdicts(results.log_odds, 0.8) != "Unsure"
    assert table.loc[0.8].tolist() == pytest.approx(
        [is_sure.mean(), results.is_right[is_sure].mean()]
    )
    assert table.loc[0.8, "accuracy"] > table.loc[0.5, "accuracy"] == results.accuracy


def test_phrases_are_counted_by_side_and_by_month(shop):
    corpus = Corpus(shop["review"], shop["stars"], cut=4, test_size=0.2)
    themes, in_march = Themes.of(corpus), (groups_of(shop["day"]) == "2024-03").to_numpy()
    for within in (None, in_march):
        table = themes.listing(corpus.texts, 0.5, 5, within)
        assert set(table["side"]) == {"praise", "complaint"}
        for _, line in table.iterrows():
            has = (" " + shop["review"] + " ").str.contains(f" {line['phrase']} ") & (
                True if within is None else within
            )
            assert (line["positive reviews"], line["negative reviews"]) == (
                (has & (shop["stars"] > 3)).sum(),
                (has & (shop["stars"] < 4)).sum(),
            )
            assert line["phrase"] in line["example"]
    assert {"itchy", "lovely", "😡"} <= set(themes.table(0.5, 5)["phrase"])
    assert themes.table(50).empty


def test_halves_tokenise_as_the_whole_does(films, monkeypatch):
    halves = tokenise(films.texts)
    monkeypatch.setattr("ensemble_core.text.tokens.HALVED_BYTES", 10**12)
    whole = tokenise(films.texts)
    assert halves.words.equals(whole.words)
    np.testing.assert_array_equal(halves.ids, whole.ids)
    np.testing.assert_array_equal(halves.starts, whole.starts)
