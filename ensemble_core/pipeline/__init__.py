"""What the user chose, and what predicts new rows."""
