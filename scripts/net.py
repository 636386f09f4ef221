"""Searches for NET in src/render/sequence.rs: the map of indices that stratifies successive draws together.

The figure of merit is the variance that Owen scrambling leaves of the interaction of two draws, over that under
independent samples, for an integrand whose Walsh coefficients halve in energy with each level, as across an edge.

    python scripts/net.py [SECONDS]
"""

import sys
import time

import numpy as np
from numpy.typing import NDArray

BITS = 13
SHIFTS = [1, 2, 3, 5, 1, 4, 2, 7]
PASCAL = [(0xAAAA, 1), (0xCCCC, 2), (0xF0F0, 4), (0xFF00, 8)]
INDICES = np.arange(1 << BITS, dtype=np.uint32)
# How much it matters, for 16 to 4,096 points.
SIZES = np.array([0.4, 0.6, 1.0, 1.3, 1.6, 2.0, 2.4, 2.4, 2.0])
# How much it matters, by the steps between two draws and by the splitting between them.
PAIRS = {(1, 1): 2.0, (2, 1): 1.8, (3, 1): 0.5, (4, 1): 0.08, (5, 1): 0.02}
PAIRS |= {(steps, split): weight for steps in (1, 2) for split, weight in ((2, 0.4), (4, 0.3), (8, 0.15), (16, 0.1))}


def mapped(steps: list[tuple[int, int]]) -> NDArray[np.uint32]:
    indices = INDICES.copy()
    for mask, shift in steps:
        indices ^= (indices & np.uint32(mask)) >> np.uint32(shift)
    return indices


def walsh_kernel(digits: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Of one coordinate, whose most significant digit is bit 0."""
    kernel, zeros = np.ones(len(digits)), np.ones(len(digits), bool)
    for level in range(BITS):
        one = (digits >> level & 1) == 1
        kernel += zeros * np.where(one, -1.5, 1.5) * 0.55 ** (level + 1)
        zeros &= ~one
    return kernel


KERNEL = walsh_kernel(INDICES) * walsh_kernel(mapped(PASCAL)) - 1
KERNEL = (KERNEL / KERNEL[0]).astype(np.float32)
BEFORE = {split: KERNEL[INDICES // split].reshape(-1, 16) for _, split in PAIRS}


def variances(masks: list[int]) -> dict[tuple[int, int], NDArray[np.float64]]:
    step, after = mapped(list(zip(masks, SHIFTS, strict=True))).astype(np.intp), [KERNEL]
    for _ in range(5):
        after.append(after[-1][step])
    found = {}
    for steps, split in PAIRS:
        sums = np.einsum("ij,ij->i", BEFORE[split], after[steps].reshape(-1, 16)).cumsum()
        found[steps, split] = sums[(1 << (np.arange(len(SIZES)) + (split > 1))) - 1]
    return found


def merit(masks: list[int]) -> float:
    total = sum(PAIRS[pair] * float(variance @ SIZES) for pair, variance in variances(masks).items())
    return total / sum(PAIRS.values()) / float(SIZES.sum())


def anneal(random: np.random.Generator, steps: int) -> list[int]:
    masks = [int(random.integers(1 << BITS)) >> shift << shift for shift in SHIFTS]
    present = merit(masks)
    for step in range(steps):
        tried = list(masks)
        for place in random.integers(len(SHIFTS), size=random.integers(1, 3)):
            tried[place] ^= 1 << int(random.integers(SHIFTS[place], BITS))
        if (figure := merit(tried)) < present * (1 + 0.02 * (1 - step / steps) * random.exponential()):
            masks, present = tried, figure
    return masks


def main() -> None:
    random, seconds = np.random.default_rng(0), float(sys.argv[1]) if len(sys.argv) > 1 else 0.0
    best = anneal(random, 60_000)
    while time.process_time() < seconds:
        best = min(best, anneal(random, 60_000), key=merit)
    print(f"{merit(best):.3f}:", ", ".join(f"({mask:#x}, {shift})" for mask, shift in zip(best, SHIFTS, strict=True)))
    for (steps, split), variance in variances(best).items():
        print(f"{steps} apart, split {split:2}:", " ".join(f"{figure:.2f}" for figure in variance))


if __name__ == "__main__":
    main()
