"""The paper's t-test (its equation 5). Clean models pass it too, so it is no verdict."""

from scipy.special import stdtrit

QUERIES = 30
SIGNIFICANCE = 0.05


def paper_threshold(num_classes: int) -> float:
    """The ASR, in percent, above which the paper's test rejects "no better than chance"."""
    chance, t = 1 / num_classes, float(stdtrit(QUERIES - 1, 1 - SIGNIFICANCE))
    # The larger root of (QUERIES - 1) (asr - chance)² = t² asr (1 - asr).
    a, b, c = QUERIES - 1 + t**2, 2 * (QUERIES - 1) * chance + t**2, (QUERIES - 1) * chance**2
    return 100 * (b + (b**2 - 4 * a * c) ** 0.5) / (2 * a)
