"""The `ensemble-lab` command."""

from ensemble_core.cli.arguments import main

__all__ = ["main"]
