#!/usr/bin/env python3
"""Writes small made-up data sets in the current folder, on which to try the manual. It needs NumPy and Pillow."""

import argparse
import csv
import datetime
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIDE = 96
random = np.random.default_rng(0)


def write_table(name: str, rows: Sequence[dict[str, object]]) -> None:
    with open(name, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def payment(number: int) -> dict[str, object]:
    amount, age = random.lognormal(3.5, 1), random.integers(1, 120)
    channel = random.choice(["shop", "web", "phone"], p=[0.5, 0.4, 0.1])
    day = datetime.date(2025, 1, 1) + datetime.timedelta(days=int(random.integers(365)))
    risk = -7 + amount / 50 + 2.5 * (channel == "web") + 3 * (age < 18) + (day.weekday() > 4)
    return {
        "payment": f"P{number:05}",
        "customer": f"C{random.integers(1500):04}",
        "day": day,
        "amount": f"{amount:.2f}",
        "channel": channel,
        "country": random.choice(["DE", "FR", "GB", "US"]),
        "account_months": age if random.random() > 0.05 else "",
        "fraud": "yes" if random.logistic() < risk else "no",
    }


def payments() -> None:
    rows = [payment(number) for number in range(4020)]
    write_table("payments.csv", rows[:4000])
    write_table("new_payments.csv", [{key: row[key] for key in row if key != "fraud"} for row in rows[4000:]])


def backdrop() -> Image.Image:
    blotches = Image.fromarray(random.integers(70, 170, (6, 6, 3), np.uint8))
    return blotches.resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def square_around(x: float, y: float, radius: float) -> tuple[float, float, float, float]:
    return x - radius, y - radius, x + radius, y + radius


def fruit_picture(kind: str) -> Image.Image:
    image = backdrop()
    draw = ImageDraw.Draw(image)
    (x, y), radius = random.uniform(35, 61, 2), random.uniform(16, 30)
    colour = str(random.choice(["crimson", "gold", "yellowgreen"]))
    if kind == "apple":
        draw.ellipse(square_around(x, y, radius), colour)
    elif kind == "banana":
        start = random.uniform(0, 360)
        draw.arc(square_around(x, y, 1.2 * radius), start, start + 150, colour, 9)
    else:
        for across, down in random.normal(0, radius / 2, (12, 2)):
            draw.ellipse(square_around(x + across, y + down, 4), colour)
    return image


def save(image: Image.Image, name: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    image.save(name)


def fruit() -> None:
    for kind in ("apple", "banana", "grapes"):
        for number in range(50):
            save(fruit_picture(kind), f"fruit/{kind}/{number}.jpg")
        save(fruit_picture(kind), f"new_fruit/{kind}.jpg")


def cell_picture() -> tuple[Image.Image, Image.Image]:
    image, mask = backdrop(), Image.new("L", (SIDE, SIDE))
    for x, y in random.uniform(10, SIDE - 10, (4, 2)):
        box = square_around(x, y, random.uniform(6, 14))
        ImageDraw.Draw(image).ellipse(box, "plum", "indigo", 2)
        ImageDraw.Draw(mask).ellipse(box, 255)
    return image, mask


def cells() -> None:
    for number in range(100):
        image, mask = cell_picture()
        save(image, f"cells/images/{number}.jpg")
        save(mask, f"cells/masks/{number}_mask.png")
    save(cell_picture()[0].resize((128, 112)), "new_cells/slide.jpg")


def tickets() -> None:
    openings = ["Hello,", "Hi there,", "Sorry to bother you, but", "Once again", "Since Monday", "Dear team,"]
    endings = ["Please help.", "What should I do?", "Thanks!", "This is urgent.", "Can you check?"]
    troubles = {
        "billing": ["I was charged twice.", "the invoice is wrong.", "my refund is missing.", "the price went up."],
        "delivery": ["my parcel is late.", "the box arrived crushed.", "the courier left.", "tracking shows nothing."],
        "login": ["my password fails.", "I cannot sign in.", "my account is locked.", "the reset link is dead."],
    }
    rows: list[dict[str, object]] = []
    for number in range(125):
        team = str(random.choice(list(troubles)))
        message = " ".join(random.choice(part) for part in (openings, troubles[team], endings))
        rows.append({"ticket": 1000 + number, "message": message, "team": team})
    write_table("tickets.csv", rows[:120])
    write_table("new_tickets.csv", [{"ticket": row["ticket"], "message": row["message"]} for row in rows[120:]])


if __name__ == "__main__":
    writers = {writer.__name__: writer for writer in (payments, fruit, cells, tickets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=writers)
    writers[parser.parse_args().name]()
