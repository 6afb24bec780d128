"""Bring content of any released version up to the latest, one version at a time."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from ensemble_core.storage.migrations import from_1, from_2
from ensemble_core.storage.migrations.context import Arrays, FileOf, Json
from ensemble_core.storage.schema import v1, v2

VERSION = 3
Kind = Literal["model", "workspace", "offer", "reviews"]
# For each version from 1: its frozen schema, and the step to the next version.
STEPS: dict[Kind, tuple[tuple[type, Callable[[Json, Any], Json]], ...]] = {
    "model": ((v1.ModelFile, from_1.model), (v2.ModelFile, from_2.model)),
    "workspace": ((v1.Workspace, from_1.workspace), (v2.Workspace, from_2.workspace)),
    "offer": ((v1.Offer, from_1.offer), (v2.Offer, from_2.offer)),
    "reviews": ((v1.Reviews, from_1.reviews), (v2.Reviews, from_2.unchanged)),
}


def migrated(kind: Kind, content: Json, version: int, context: Arrays | FileOf) -> Json:
    for schema, step in STEPS[kind][version - 1 :]:
        # The schema checks the content, and fills in the defaults that its version had.
        content = step(msgspec.to_builtins(msgspec.convert(content, schema)), context)
    return content
