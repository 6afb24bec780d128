"""Made-up tables of people, and a search for them in whatever is shared."""

import base64
import io
import json
import re
import zipfile

import numpy as np
import pandas as pd

LABELS = ("who", "contact", "home")
NUMBERS = ("phone", "savings", "badge", "pay")
PLANS = ["Month to month", "One year", "Two year"]
QUARTERS = ["Old Town", "North End", "Riverside", "West Hill", "Docklands", "Green Park"]


def people(seed, count=60, visits=4):
    """Each has several rows. `pay` is theirs for good, and `bill` differs by visit."""
    random = np.random.default_rng(seed)

    def word():
        return "".join(random.choice(list("bdfgklmnprstvz"), 7)).capitalize()

    given, family, street = ([word() for _ in range(count)] for _ in range(3))
    each = pd.DataFrame({"who": [" ".join(pair) for pair in zip(given, family, strict=True)]})
    each["contact"] = [f"{name.lower()}@example.org" for name in family]
    each["home"] = [f"{random.integers(1, 99)} {name} Road" for name in street]
    each["phone"] = random.integers(2e9, 9e9, count)
    each["savings"] = random.lognormal(10, 1.2, count).round(2)
    each["badge"] = random.integers(70_000_000, 70_900_000, count)
    each["plan"] = random.choice(PLANS, count)
    each["quarter"] = random.choice(QUARTERS, count)
    each["pay"] = (random.lognormal(10.5, 0.5, count) + 0.1 * each["savings"]).round(2)
    table = each.loc[random.permutation(each.index.repeat(visits))].reset_index(drop=True)
    moods = random.choice(["calm", "cross", "tired", "glad"], (len(table), 3))
    table["memo"] = [
        f"we saw {name} today and they seemed {' then '.join(mood)} about visit {at}"
        for at, (name, mood) in enumerate(zip(table["who"], moods, strict=True))
    ]
    table["bill"] = (table["pay"] / 10 + random.lognormal(8, 0.5, len(table))).round(2)
    return table


def _written_numbers(text):
    return np.array(re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)), float)


def in_file(data):
    """All the text and all the numbers of a model file."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        text = archive.read("manifest.json").decode()
        arrays = [
            np.frombuffer(archive.read(entry), dtype).astype(float)
            for entry, dtype in re.findall(r'"entry":\s*"([^"]+)",\s*"dtype":\s*"([^"]+)"', text)
        ]
    return text, np.concatenate([_written_numbers(text), *arrays])


def in_report(page):
    """The same for a report, without the chart library."""
    text = page[page.rindex("</script></head>") :]
    packed = re.findall(r'"dtype":\s*"(\w+)",\s*"bdata":\s*("[^"]*")', text)
    arrays = [np.frombuffer(base64.b64decode(json.loads(raw)), dtype) for dtype, raw in packed]
    listed = np.array(re.findall(r"\d+(?:\.\d+)?", text), float)
    return text, np.concatenate([_written_numbers(text), listed, *arrays])


def share_found(values, numbers):
    """The share of the distinct values that are among the numbers, beyond that of near misses."""
    numbers = np.sort(np.abs(numbers[np.isfinite(numbers)]))

    def share(wanted):
        low, high = (np.searchsorted(numbers, wanted * (1 + way * 1e-7)) for way in (-1, 1))
        return np.mean(high > low)

    values = np.unique(np.abs(values))
    return float(share(values) - share(values * (1 - 3e-6)))


def names_found(table, text):
    """Any word of a name, a street or an email that is somebody's own."""
    words = {word for name in LABELS for word in re.findall(r"\w{7}", " ".join(table[name]))}
    return sorted(word for word in words - {"example"} if word.lower() in text.lower())
