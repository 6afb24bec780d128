"""The numbers behind the lessons."""
