"""Ways to combine members' stored predictions, shaped (members, rows, outputs)."""
