"""Write forecasts.csv and matches.csv, which are synthetic. No row describes a real person, day or match."""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

DAYS, MATCHES = 200, 60


def forecasts(log_odds: float, day: int, chance: random.Random) -> dict[str, str]:
    """Each forecaster sees the true log odds through noise, and has a habit of her own."""

    def report(boldness: float, noise: float, bias: float = 0) -> str:
        belief = 1 / (1 + math.exp(-boldness * (log_odds + bias + chance.gauss(0, noise))))
        return f"{min(max(belief, 0.01), 0.99):.2f}"

    return {
        "steady": report(1, 0.9),
        "bold": report(2.5, 0.9),
        "timid": report(0.4, 0.5),
        "gloomy": report(1, 0.6, bias=1.2),
        "newcomer": report(1, 0.3) if day >= 60 else "",
    }


def days(chance: random.Random) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for day in range(DAYS):
        log_odds = chance.gauss(-0.3, 1.8)
        outcome = int(chance.random() < 1 / (1 + math.exp(-log_odds)))
        rows.append({"date": date(2024, 1, 1) + timedelta(day), **forecasts(log_odds, day, chance), "outcome": outcome})
    return rows


def matches(chance: random.Random) -> list[dict[str, object]]:
    """Decimal odds on a home win, a draw and an away win, with a margin of 5%. The last match is still to be played."""
    rows: list[dict[str, object]] = []
    for match in range(1, MATCHES + 1):
        strengths, odds = [chance.gammavariate(shape, 1) for shape in (5, 3.5, 3.5)], {}
        for bookmaker, noise in {"sharp": 0.05, "fair": 0.2, "loose": 0.4}.items():
            views = [strength * chance.lognormvariate(0, noise) for strength in strengths]
            odds |= {
                f"{bookmaker} {side}": f"{0.95 * sum(views) / x:.2f}" for side, x in zip("HDA", views, strict=True)
            }
        rows.append({"match": match, **odds, "result": chance.choices("HDA", strengths)[0] * (match < MATCHES)})
    return rows


def main() -> None:
    for name, rows in {"forecasts.csv": days(random.Random(1)), "matches.csv": matches(random.Random(1))}.items():
        with Path(__file__).with_name(name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
