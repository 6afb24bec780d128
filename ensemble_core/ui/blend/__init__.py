"""The parts of the Blend page."""
