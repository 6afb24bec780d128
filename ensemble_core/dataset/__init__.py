"""A table made ready to learn from: its columns, its target and its folds."""
