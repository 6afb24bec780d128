"""Which of a column's labels could point at a person or a household."""

import re

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column

FEWEST_ROWS = 5
SMALL_SHARE, SMALL_ROWS = 0.02, 25  # A label that covers less than either could be one person's.
MANY_SMALL = 12
FEWEST_ALIKE = 8  # Labels of one form, before that form says what they are.

PERSON = (
    "person|people|patient|customer|client|employee|staff|member|user|student|pupil|guest|owner|"
    "tenant|resident|household|family|applicant|donor|subject|participant|respondent|author|"
    "doctor|physician|nurse|teacher|driver|manager|agent|rep|salesperson|seller|buyer|contact|"
    "account|player|passenger|reviewer|assignee|first|last|full|given|sur|nick|"
    "shopper|holder|child|parent|kunde|mitarbeiter|cliente|paciente|empleado|klant"
)
PERSONAL_HEADER = re.compile(
    rf"(?:^| )(?:{PERSON})[ns]? ?(?:names?|id|no|nr|number|code|key)?$| by$"
    r"|^(?:name|nom|nombre|nome|naam|vorname|nachname)$"
    r"|(?:^| )(?:e ?mail|phone|mobile|address|street|ssn|iban|login)(?: (?:no|number|\d))?$"
)
ORDINARY_HEADER = re.compile(
    r"(?:^| )(?:neighbou?rhood|borough|district|ward|suburb|city|town|county|state|province|region|"
    r"country|nationality|area|zone|stadtteil|quartier|barrio|type|kind|category|class|subclass|"
    r"product|item|brand|make|model|store|shop|branch|department|occupation|job|industry|sector|"
    r"language|colou?r|species|breed|genre|month|day|period|payment|method|education|grade|level|"
    r"status|band|plan|contract|channel|source|reason)s?(?: (?:name|id|no|code|\d+))?$"
)
# An email or a handle, a phone or account number, a network address, or a house in a street.
PERSONAL_LABEL = (
    r"(?i)[\w.+-]*@[a-z]\w|(?:\d[ ().-]{0,2}){9,}|\d{3}[ .-]?\d{4}$|[0-9a-f]{8}-[0-9a-f]{4}"
    r"|^\d{1,3}(?:\.\d{1,3}){3}$|^(?:mr|mrs|ms|miss|dr|prof)\.? \w"
    r"|^\d+[a-z]?,? .*\b(?:st|street|rd|road|ave|avenue|lane|ln|drive|way|close|court|rue)\b"
    r"|(?:stra(?:ss|ß)e|str\.|straat|weg|gatan|vej) ?\d"
)
SPAN = r"^\d{4}[-/]\d\d(?:\d\d|[-/]\d\d)?$|^\d{3,}[01] ?- ?\d{3,}[09]$"  # Of years or amounts.
WORD = r"\p{Lu}[\p{L}\d'’.-]*"
FULL_NAME = rf"^{WORD},?(?: \p{{Ll}}{{2,3}})?(?: {WORD}){{1,3}}$"
CODE = r"^[\p{L}_ #-]*\d+$"
GIVEN_NAMES = frozenset(
    """
    ahmed aisha alex alexander ali alice amanda amy ana andrea andrew angela ann anna anne anthony
    antonio barbara ben bob brian carlos carol catherine charles chris christopher claire daniel
    david deborah donald edward elena elizabeth emily emma eric eva fatima francesco frank george
    giulia hannah hans helen henry hiroshi ivan jack jacob james jane jason jean jennifer
    jessica joao john jose joseph joshua juan julia karen kate kenneth kevin laura linda lisa liam
    lucas lucy luis marco margaret maria marie mark martin mary matthew mei michael michelle mike
    mohamed mohammed muhammad nancy nicole noah olga oliver olivia omar patricia patrick paul pedro
    peter pierre priya rachel rahul raj rebecca richard robert ryan sam samuel sandra sara sarah
    sofia sophie stephen steven susan thomas tim tom wei william yuki
    """.split()  # noqa: SIM905
)


def personal_labels(column: Column, counts: np.ndarray, rows: int) -> np.ndarray:
    """A mask over the levels. `counts` are their rows, among `rows`. In doubt, a label is."""
    labels = pd.Series(column.levels, dtype="str")
    header = _header_words(column.name)
    is_personal = _look_personal(labels) | (counts < FEWEST_ROWS)
    is_rule = counts > rows / 4  # As "none" is, or "Yes" under "member".
    if PERSONAL_HEADER.search(header.lower()) and len(labels) > 3:
        return np.asarray(is_personal | ~is_rule | _have_given_names(labels))
    is_ordinary = ORDINARY_HEADER.search(header.lower())
    if (named := _have_given_names(labels)).mean() >= (0.5 if is_ordinary else 0.2):
        return np.asarray(is_personal | named | ~is_rule)
    if is_ordinary:
        return np.asarray(is_personal)
    # Among kinds a few are common, and among people none is.
    is_even = counts.max() < rows / 10 or len(labels) < MANY_SMALL
    is_small = counts < max(SMALL_SHARE * rows, SMALL_ROWS * is_even)
    is_personal |= is_small & (is_small.sum() >= MANY_SMALL)
    for form, could_be_one in ((FULL_NAME, ~is_rule), (CODE, is_small)):
        is_alike = labels.str.contains(form).to_numpy(bool) & could_be_one
        is_personal |= is_alike & (is_alike.sum() >= max(FEWEST_ALIKE, 0.8 * len(labels)))
    return np.asarray(is_personal)


def names_people(column: Column) -> bool:
    """Whether its header or its labels say that each stands for a person."""
    labels, header = pd.Series(column.levels, dtype="str"), _header_words(column.name).lower()
    if PERSONAL_HEADER.search(header):
        return True
    least = 0.5 if ORDINARY_HEADER.search(header) else 0.2
    is_barcode = bool(ORDINARY_HEADER.search(header)) & labels.str.isdecimal().to_numpy(bool)
    is_personal = _have_given_names(labels) | (_look_personal(labels) & ~is_barcode)
    return bool(len(labels) and is_personal.mean() >= least)


def is_ordinary_header(name: str) -> bool:
    return bool(ORDINARY_HEADER.search(_header_words(name).lower()))


def _header_words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _look_personal(labels: pd.Series) -> np.ndarray:
    return np.asarray(labels.str.contains(PERSONAL_LABEL) & ~labels.str.contains(SPAN), bool)


def _have_given_names(labels: pd.Series) -> np.ndarray:
    words = labels.str.lower().str.findall(r"[^\W\d_]+")
    return np.array([len(own) < 5 and not GIVEN_NAMES.isdisjoint(own) for own in words], bool)
