"""Tell positive texts from negative ones, and see which words matter."""

from ensemble_core.sentiment.corpus import Corpus

__all__ = ["Corpus"]
