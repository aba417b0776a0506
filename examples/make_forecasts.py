"""Write forecasts.csv: 200 days of synthetic rain forecasts. No row describes a real person or a real day."""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

DAYS = 200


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


def main() -> None:
    chance = random.Random(1)
    rows = []
    for day in range(DAYS):
        log_odds = chance.gauss(-0.3, 1.8)
        outcome = int(chance.random() < 1 / (1 + math.exp(-log_odds)))
        rows.append({"date": date(2024, 1, 1) + timedelta(day), **forecasts(log_odds, day, chance), "outcome": outcome})
    with Path(__file__).with_name("forecasts.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
