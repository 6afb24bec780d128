"""A short Python script that reproduces a recipe through the public API."""

from typing import Any

from msgspec import Struct, structs

from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables.options import ReadOptions


def spell(value: Any) -> str:
    """Python source for a value. Text goes through repr, so it cannot become code."""
    if isinstance(value, Struct):
        return f"ec.{type(value).__name__}({', '.join(_arguments(value))})"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(spell, value))}]"
    return repr(value)


def _arguments(settings: Struct, skip: tuple[str, ...] = ()) -> list[str]:
    """Those fields that differ from their defaults."""
    return [
        f"{field.name}={spell(value)}"
        for field in structs.fields(settings)
        if field.name not in skip
        if (value := getattr(settings, field.name)) not in (field.default, {})
    ]


def script(
    recipe: Recipe, file: str, options: ReadOptions, *, is_example: bool, is_outside: bool = False
) -> str:
    read = ", ".join(
        [f"ec.example_path({file!r})" if is_example else repr(file), *_arguments(options)]
    )
    recipe = structs.replace(
        recipe, setup=structs.replace(recipe.setup, idle_monotone={}, barred=())
    )
    if is_outside:
        setup = _arguments(
            recipe.setup, ("keep", "ids", "kinds", "split", "test_size", "monotone", "blanks")
        )
        call = f"ec.blend_predictions(table, {', '.join(setup)})"
    else:
        arguments = ["table", *_arguments(recipe.setup)]
        for name, models in (("models", recipe.models), ("also_tried", recipe.also_tried)):
            if models:
                arguments.append(
                    f"{name}=[\n" + "".join(f"        {spell(one)},\n" for one in models) + "    ]"
                )
        call = "ec.fit(\n" + "".join(f"    {one},\n" for one in arguments) + ")"
    if blend := _arguments(recipe, ("setup", "models", "model_ids", "also_tried")):
        call += f".with_blend({', '.join(blend)})"
    return (
        '"""Reproduce an Ensemble Lab blend."""\n\n'
        "import ensemble_core as ec\n\n"
        f"table = ec.read_table({read})\n"
        f"model = {call}\n"
        "print(model.leaderboard.to_string())\n"
    )
