"""How far a true mean may lie from a sample's. Imports no JAX."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import special

CONFIDENCE = 0.95
SHARE = 0.0, 1.0
UNBOUNDED = -np.inf, np.inf

Limits = tuple[float, float]  # the least and the most that a value can be


class Margins(NamedTuple):
    """An interval, as its distances from the mean. Both are NaN where there is none."""

    below: float
    above: float

    def widened_by(self, other: Margins) -> Margins:
        """Independent errors add in quadrature."""
        return Margins(np.hypot(self.below, other.below), np.hypot(self.above, other.above))

    def around(self, mean: float, limits: Limits) -> tuple[float, float]:
        low, high = np.clip([mean - self.below, mean + self.above], *limits)
        return low, high


NONE = Margins(np.nan, np.nan)


def student(values: np.ndarray, confidence: float = CONFIDENCE) -> Margins:
    if len(values) < 2:
        return NONE
    standard_error = np.std(values, ddof=1) / np.sqrt(len(values))
    margin = special.stdtrit(len(values) - 1, (1 + confidence) / 2) * standard_error
    return Margins(margin, margin)


def between_runs(means: np.ndarray, limits: Limits, episodes: int) -> Margins:
    """Student's interval of runs' means, each over that many episodes.

    Runs near a limit trail away from it, which three of them seldom show. So a share's interval also covers
    Student's interval of its log-odds.
    """
    plain = student(means)
    if limits != SHARE:
        return plain
    log_odds = special.logit((means * episodes + 0.5) / (episodes + 1))  # half an episode each way keeps them finite
    low, high = special.expit(student(log_odds).around(log_odds.mean(), UNBOUNDED))
    return Margins(max(plain.below, means.mean() - low), max(plain.above, high - means.mean()))


def welch(first: np.ndarray, second: np.ndarray, confidence: float = CONFIDENCE) -> Margins:
    """Of the difference between two independent samples."""
    from scipy import stats  # slow to import, and `snow-rl evaluate` has no use for it

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # about samples with no spread
        low, high = stats.ttest_ind(first, second, equal_var=False).confidence_interval(confidence)
    return Margins((high - low) / 2, (high - low) / 2)


def within(values: np.ndarray, limits: Limits, confidence: float = CONFIDENCE) -> Margins:
    """Allows for rare values that the sample has missed, such as a fall, if the limits say how far off they can be.

    For values that are all at one limit or the other, this is Clopper and Pearson's exact interval.
    """
    least, most = limits
    if np.isinf(most - least) or not len(values):
        return student(values, confidence)
    shares, tail = (values - least) / (most - least), (1 - confidence) / 2
    below = shares.mean() - _lowest_mean(shares, tail)
    above = (1 - shares).mean() - _lowest_mean(1 - shares, tail)
    return Margins(below * (most - least), above * (most - least))


def _lowest_mean(shares: np.ndarray, tail: float) -> float:
    """Add one value of 0, and weigh all values at random: their mean is then close to beta-distributed.

    The weights are uniform over all that sum to 1, which gives the mean and variance that the beta is fitted to.
    """
    with_zero = np.append(shares, 0.0)
    mean, variance = with_zero.mean(), with_zero.var() / (len(with_zero) + 1)
    if variance < 1e-18:
        return 0.0
    concentration = mean * (1 - mean) / variance - 1
    return special.betaincinv(mean * concentration, (1 - mean) * concentration, tail)
