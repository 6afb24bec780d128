"""Short lessons to project. Each step has its own link."""

from ensemble_core.ui.lessons import ensembles, frame, smile, tour, tours

frame.show(
    {
        "tour": tour.TOUR,
        "forests": ensembles.FORESTS,
        "boosting": ensembles.BOOSTING,
        "ages": ensembles.AGES,
        "leak": ensembles.LEAK,
        "smile": smile.SMILE,
        "census": tours.CENSUS,
        "polarity": tours.POLARITY,
    }
)
