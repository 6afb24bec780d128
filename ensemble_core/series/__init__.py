"""Series in time: their steps, their seasons, and where each has got to."""
