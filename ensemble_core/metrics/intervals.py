"""How far a measured share may be from the true one."""

import math


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval."""
    z2 = 1.96**2 / count
    spread = math.sqrt(z2 * max(0.0, share * (1 - share) + z2 / 4))
    return (share + z2 / 2 - spread) / (1 + z2), (share + z2 / 2 + spread) / (1 + z2)
