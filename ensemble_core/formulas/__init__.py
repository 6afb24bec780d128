"""A small spreadsheet language. A formula is parsed into a tree, and never run as code."""
