"""The parts of the Room page."""
