"""Write two mornings of an invented shop's log, in which a few orders fail."""

import gzip
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

ORDERS, SECONDS = 1500, 4 * 3600
TAKEN, RESERVED = "INFO shop.Orders: order taken", "INFO shop.Stock: stock reserved"
ASKED, PAID = "INFO shop.Payments: payment requested", "INFO shop.Payments: payment captured"
MAILED, CLOSED = "INFO shop.Mail: receipt sent", "INFO shop.Orders: order closed"


def order(random: Random, failures: dict[str, float]) -> list[tuple[float, str]]:
    """Return an order's messages, each with the seconds since the one before."""
    messages = [TAKEN, *["INFO shop.Orders: coupon applied"] * (random.random() < 0.2), RESERVED, ASKED]
    messages += ["WARN shop.Payments: card declined", ASKED] * (random.random() < 0.06)
    messages += [PAID, *random.sample([MAILED, "INFO shop.Stock: parcel booked"], 2), CLOSED]
    failure = random.choices(["", *failures], [1 - sum(failures.values()), *failures.values()])[0]
    if failure == "no receipt":
        messages.remove(MAILED)
    elif failure == "charged twice":
        messages.insert(messages.index(PAID), PAID)
    elif failure.startswith("ERROR"):
        messages.insert(2, failure)
    pauses = {message: random.uniform(1, 9) for message in messages}
    pauses[PAID] += 900 * (failure == "slow")
    return [(pauses[message], message) for message in messages]


def write(name: str, day: int, failures: dict[str, float]) -> None:
    random, start, lines = Random(day), datetime(2025, 3, day, 8), []
    for number in range(ORDERS):
        second = random.uniform(-60, SECONDS)
        for pause, message in order(random, failures):
            second += pause
            if 0 <= second <= SECONDS:
                moment = (start + timedelta(seconds=second)).isoformat(" ", "milliseconds")
                lines.append(f"{moment} {message} order={day}{number:04}\n")
    Path(__file__).with_name(name).write_bytes(gzip.compress("".join(sorted(lines)).encode(), mtime=0))


USUAL = {
    "no receipt": 0.008,
    "charged twice": 0.005,
    "slow": 0.005,
    "ERROR shop.Stock: deadlock detected": 0.01,
}
write("monday.log.gz", 3, USUAL)
write("tuesday.log.gz", 4, USUAL | {"no receipt": 0.04, "ERROR shop.Payments: certificate expired": 0.002})
