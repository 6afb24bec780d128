"""Every field of a workspace, an offer and the review choices is stored.

`fixtures/version-3/documents.json` gives each field a value that is not its default. A new field
goes there too. Renaming or dropping one breaks what is stored, and so these tests.
"""

import json
from pathlib import Path

import msgspec
import pytest
from msgspec import Struct, inspect, structs

from ensemble_core.room.challenge import Offer
from ensemble_core.sentiment.choice import Choice
from ensemble_core.storage.documents import decode_document, encode_document
from ensemble_core.storage.migrations.chain import STEPS, VERSION
from ensemble_core.storage.projects import Workspace

KINDS = {"workspace": Workspace, "offer": Offer, "reviews": Choice}
STORED = json.loads((Path(__file__).parents[1] / "fixtures/version-3/documents.json").read_text())


def decoded(kind, content):
    return decode_document(kind, msgspec.json.encode(content), KINDS[kind], None)


def fields_of(info, found):
    """Every (class, field) that a type can hold."""
    if isinstance(info, inspect.StructType):
        for field in info.fields:
            if (info.cls, field.name) not in found:
                found.add((info.cls, field.name))
                fields_of(field.type, found)
    elif isinstance(info, Struct | tuple):
        for part in structs.astuple(info) if isinstance(info, Struct) else info:
            fields_of(part, found)
    return found


def fields_set_in(value):
    if isinstance(value, Struct):
        for field in structs.fields(value):
            held = getattr(value, field.name)
            has_factory = field.default_factory is not msgspec.NODEFAULT
            if held != (field.default_factory() if has_factory else field.default):
                yield type(value), field.name
            yield from fields_set_in(held)
    elif isinstance(value, dict | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from fields_set_in(part)


def test_the_sample_sets_every_field():
    wanted = fields_of(inspect.multi_type_info(KINDS.values()), set())
    found = {field for kind in KINDS for field in fields_set_in(decoded(kind, STORED[kind]))}
    assert wanted - found == set()


@pytest.mark.parametrize("kind", KINDS)
def test_every_field_is_stored(kind):
    value = decoded(kind, STORED[kind])
    assert decoded(kind, json.loads(encode_document(value))) == value


def test_a_document_from_before_a_field_was_added_opens():
    project = {"origin": "table", "source": "a", "name": "a.csv"}
    assert decoded("workspace", {"version": VERSION, "projects": [project]}).current.history == ()


def test_each_earlier_version_has_a_step_to_the_next():
    assert {len(steps) for steps in STEPS.values()} == {VERSION - 1}
