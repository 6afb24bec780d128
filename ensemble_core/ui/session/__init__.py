"""What a visitor has chosen, and the results that follow from it."""
