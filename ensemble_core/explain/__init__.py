"""Explain any blend. Members predict some altered rows once; the rest is arithmetic."""
