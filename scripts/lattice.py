"""Searches for the multipliers in src/render/sequence.rs, which spread a path's draws evenly together.

The figure of merit is the variance that a randomly shifted lattice leaves, over that under independent samples, of one
draw and of the interaction of two, for an integrand with edges: one whose spectrum falls as the cube of the frequency.
That settles the low bits. The high ones, which matter from 16,384 samples on, keep the points of each pair of coordinates
far apart.

    python scripts/lattice.py
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

POOL = 8
BITS = 13
POINTS = 1 << BITS
ODD = np.arange(1, POINTS, 2)
PHASES = np.array([int(f"{index:0{BITS}b}"[::-1], 2) for index in range(POINTS)])
# How much it matters, for 8 to 4,096 points, and by the splitting between two draws.
SIZES = np.array([0.3, 0.5, 0.7, 1.0, 1.3, 1.6, 2.0, 2.0, 1.6, 1.2]) / 12.2
SPLITS = {2: 0.4, 4: 0.3, 8: 0.15, 16: 0.1}


def autocorrelation(side: int = 2048) -> Array:
    across, down = np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 2)
    frequency = np.maximum(np.hypot(across, down), 1)
    # The square's own borders are edges too.
    spectrum = frequency**-3 + 0.3 * (across * down == 0) * frequency**-2
    spectrum[0, 0] = 0
    found = np.fft.ifft2(spectrum).real
    return np.asarray(found / found[0, 0])


CORRELATION = autocorrelation()


def kernel(across: int) -> Array:
    """Between the draws of two samples, by the difference of their phases."""
    phases, side = np.arange(POINTS), len(CORRELATION)
    return np.asarray(
        CORRELATION[tuple((x % POINTS * side + POINTS // 2) // POINTS % side for x in (phases, phases * across))]
    )


def variances(products: Array, first: int = 0) -> Array:
    sums = products.reshape(*products.shape[:-1], -1, 8).sum(-1).cumsum(-1)
    return np.asarray(sums[..., (1 << (np.arange(len(SIZES)) + first)) - 1])


def steps(across: int) -> tuple[float, int, int, int]:
    """The merit of the best multipliers to a scattered ray and to a light sample, and all three."""
    own = kernel(across).astype(np.float32)
    after, plain, split = own[np.outer(ODD, PHASES) % POINTS], np.zeros(POINTS), np.zeros(POINTS)
    plain[ODD] = variances(after * own[PHASES]) @ SIZES
    for count, weight in SPLITS.items():
        split[ODD] += weight * variances(after * own[PHASES * count % POINTS], 1) @ SIZES

    def chain(last: NDArray[np.int64], scatter: NDArray[np.int64] | int) -> Array:
        """A draw's interactions with the scattered rays before it."""
        earlier = 0.7 * plain[last * scatter % POINTS] + 0.15 * plain[last * scatter * scatter % POINTS]
        return np.asarray(2 * plain[last] + split[last] + earlier)

    found = []
    for scatter in map(int, ODD[np.argsort(chain(ODD, ODD))[:30]]):
        # The scattered ray's number also plays roulette for the light sample.
        merits = chain(np.array([scatter]), scatter) + chain(ODD, scatter)
        merits += 0.5 * plain[ODD * pow(scatter, -1, POINTS) % POINTS] + 15 * variances(own[PHASES]) @ SIZES
        found.append((float(merits.min()), across, scatter, int(ODD[merits.argmin()])))
    return min(found)


def crowding(multiplier: int, bits: int) -> float:
    """Grows as the shortest vector of a lattice in the plane shrinks, which Gauss's reduction finds."""
    long, short = complex(1 << bits), complex(-(multiplier % (1 << bits)), 1)
    while step := round((long / short).real):
        long, short = sorted([long - step * short, short], key=abs, reverse=True)
    return float((abs(short) ** 2 / (1 << bits)) ** -1.5)


def extended(low: int, pairs: Callable[[int], list[int]]) -> int:
    beam = [(0.0, low)]
    for bits in range(BITS + 1, 33):
        tried = [(cost, value | top << (bits - 1)) for cost, value in beam for top in (0, 1)]
        beam = sorted((cost + sum(crowding(pair, bits) for pair in pairs(value)), value) for cost, value in tried)[:60]
    return beam[0][1]


def row(low_across: int, low_scatter: int, low_light: int) -> list[int]:
    across = extended(low_across, lambda value: [value])

    def pairs(step: int) -> list[int]:
        return [step, step * across, step * pow(across, -1, 1 << 32)]

    scatter = extended(low_scatter, pairs)
    return [across, scatter, extended(low_light, lambda value: pairs(value) + pairs(value * scatter))]


def main() -> None:
    # A multiplier's negative mirrors its lattice, and its inverse turns that on its side.
    distinct = [b for b in map(int, ODD) if b < POINTS // 4 or POINTS // 2 < b < 3 * POINTS // 4]
    alone = np.array([variances(kernel(across)[PHASES]) for across in distinct])
    ranked = [distinct[place] for place in np.argsort(alone / alone.min(0) @ SIZES)]
    unlike = list({across % 256: across for across in reversed(ranked[:120])}.values())
    best = sorted(map(steps, sorted(unlike, key=ranked.index)[: 2 * POOL]))[:POOL]
    for name, column in zip(
        ["ACROSS", "SCATTER", "LIGHT"], zip(*(row(*low) for _, *low in best), strict=True), strict=True
    ):
        print(f"const {name}: [u32; {POOL}] = [{', '.join(f'0x{value:09_x}' for value in column)}];")


if __name__ == "__main__":
    main()
