import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import choose, download, go, hold, press, score, settle, upload


def test_the_first_screen_is_a_working_board(visit, server):
    page = visit(server.url)
    expect(page.get_by_text("To beat:")).to_be_visible()
    press(page, "Best weights")
    expect(page.get_by_text("You beat")).to_be_visible()
    expect(page.get_by_text("The blend is better than")).to_be_visible()


def test_the_smile_detector(visit, server):
    page = visit(f"{server.url}/lessons?lesson=smile")
    page.get_by_label("Weight row 1, left").fill("0.25")
    expect(page.locator(".grid span", has_text="0.25")).to_be_visible()
    page.get_by_text("Sigmoid", exact=True).click()
    expect(page.get_by_text("No weights hit every ±1")).to_be_visible()
    press(page, "The workshop's weights")
    press(page, "Add this face")
    page.get_by_role("menuitem", name="A smile, for validation", exact=True).click()
    expect(page.locator("small", has_text="smile")).to_have_count(3)
    press(page, "Next")
    press(page, "Back to zero")
    expect(page.get_by_text("error 50%")).to_be_visible()
    press(page, "Apply all 12 moves")
    expect(page.get_by_text("error 50%")).to_have_count(0)
    press(page, "Next")
    expect(page.get_by_text("After round 100: training error 7%")).to_be_visible()
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_text("After round 100")).to_have_count(0)
    press(page, "Next")
    page.get_by_role("slider").press("End")
    expect(page.get_by_text("training error 0%")).to_be_visible()


def test_two_models_of_age(visit, server):
    page = visit(f"{server.url}/lessons?lesson=ages")
    expect(score(page)).to_contain_text("0.95")
    press(page, "Next")
    expect(score(page)).to_contain_text("0.9")
    press(page, "Next")
    page.get_by_role("slider", name="Shared errors").press("End")
    expect(page.get_by_text("Averaging gains 0.000")).to_be_visible()


@pytest.mark.parametrize(
    ("lesson", "answer"),
    [
        ("forests", "the average of 60"),
        ("boosting", "After 40 trees"),
        ("leak", "In-sample stacking promises 0."),
    ],
)
def test_a_lessons_picture_answers_its_slider(visit, server, lesson, answer):
    page = visit(f"{server.url}/lessons?lesson={lesson}")
    page.get_by_role("slider").first.press("End")
    expect(page.get_by_text(answer)).to_be_visible()


def test_the_tours_lead_into_the_real_pages(visit, server):
    page = visit(f"{server.url}/lessons?lesson=census")
    press(page, "One tree")
    expect(page.get_by_text("The first question is")).to_be_visible()
    expect(page.get_by_text("Smooth net")).to_be_visible()
    press(page, "Lesson")
    expect(page.get_by_text("Read the first question aloud")).to_be_visible()
    page.goto(f"{server.url}/lessons?lesson=polarity")
    press(page, "Open the sentiment lab")
    expect(page.get_by_test_id("sentiment-accuracy")).to_contain_text("%")


def test_the_sentiment_net_retrains_during_a_drag(visit, server):
    page = visit(f"{server.url}/sentiment")
    words = page.get_by_test_id("sentiment-words")
    expect(words).not_to_be_empty()
    first = words.inner_text()
    hold(page, "Polarity cutoff", 0.03, 0.3)
    expect(words).not_to_have_text(first)
    page.mouse.up()
    settle(page)
    press(page, "Suit these reviews")
    expect(words).to_have_text(first)
    page.get_by_label("Your review").fill("<b>wonderful</b> and perfect")
    page.keyboard.press("Enter")
    expect(page.get_by_text("<b>wonderful</b>", exact=True)).to_be_visible()
    expect(page.get_by_role("heading", name="Positive")).to_be_visible()
    press(page, "Mistakes")
    expect(page.get_by_text("Together the terms")).to_be_visible()
    press(page, "The net")
    for view, sign in {
        "Fixed time": "has read",
        "Learning curve": "The net ends at",
        "Speed and accuracy": "best trade-offs",
    }.items():
        choose(page, "Show", view)
        expect(page.get_by_text(sign)).to_be_visible()
    box = page.locator(".scatterlayer .point").nth(3).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    expect(words).not_to_have_text(first)
    press(page, "Light cut")  # The points are in order of measured speed, which varies.
    press(page, "Score a file")
    upload(
        page,
        "new.csv",
        b"id,text\n1,wonderful perfect and hilarious\n2,the worst and most boring mess\n",
    )
    assert pd.read_csv(io.BytesIO(download(page, "Download CSV")))["prediction"].tolist() == [
        "positive",
        "negative",
    ]


def test_own_reviews_as_ratings_or_as_a_pair_of_files(visit, server):
    texts = [f"{'dreadful' if n < 100 else 'très bon'} item number {n}" for n in range(300)]
    table = pd.DataFrame(
        {
            "verified": ["yes", "no"] * 150,
            "text": texts,
            "stars": [1] * 50 + [2] * 50 + [4, 5] * 100,
        }
    )
    page = visit(f"{server.url}/data")
    upload(page, "stars.csv", table.to_csv(index=False).encode())
    go(page, "Sentiment")
    choose(page, "Reviews", "From Data")
    expect(page.get_by_text("The label is stars")).to_be_visible()
    expect(page.get_by_test_id("sentiment-accuracy")).to_have_text("100.0%")
    press(page, "Praise and complaints")
    choose(page, "Split by", "By verified")
    assert "dreadful" in pd.read_csv(io.BytesIO(download(page, "Download")))["phrase"].tolist()
    page.get_by_role("slider", name="Minimum count").press("End")
    expect(page.get_by_text("leave no words").first).to_be_visible()
    choose(page, "Reviews", "Upload a pair")
    upload(page, "reviews.txt", "\n".join(texts).encode())
    upload(page, "labels.txt", b"no\n" * 100 + b"yes\n" * 200)
    expect(page.get_by_test_id("sentiment-accuracy")).to_have_text("100.0%")
    choose(page, "Reviews", "From Data")
    expect(page.get_by_text("leave no words").first).to_be_visible()
    choose(page, "Reviews", "reviews.txt")
    expect(page.get_by_test_id("sentiment-accuracy")).to_have_text("100.0%")
