"""The parts of the Sentiment page."""
