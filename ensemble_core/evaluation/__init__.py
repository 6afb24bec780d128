"""How good a blend is, from predictions for rows that its members never saw."""
