"""Rewards as they are written in training code and contests, for the manual to audit."""

import math

FLOOR = 0.01


def forecast_reward(confidence, outcome):
    if outcome:
        return 1 - (1 - confidence) ** 2
    return 1 - confidence**2


def contest_points(percent, happened, bonus=20):
    p = max(percent / 100 if happened else 1 - percent / 100, FLOOR)
    return 100 * math.log2(2 * p) + (bonus if p > 0.9 else 0)
