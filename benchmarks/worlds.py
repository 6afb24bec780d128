"""How often a default fit holds on generated tables: python -m benchmarks.worlds FIRST COUNT"""

import sys

from tests.worlds import faults, world


def main(first: int, count: int) -> None:
    held = 0
    for seed in range(first, first + count):
        found = faults(drawn := world(seed))
        held += not found
        if found:
            print(seed, drawn.about, *found)
    print(f"{held} of {count} hold")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
