"""Texts as words and phrases, for the models and the sentiment lab."""
