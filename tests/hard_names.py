"""Generated file names, and the ways in which links to them get mangled."""

import random
from urllib.parse import quote, quote_plus

WORDS = (
    "Annual Report Sonic Knuckles Spectrum Hotstar Two Sum notes draft final of the and - 2 3 "
    "2024 v1.2 Köln Grüße 東京 Отчёт café Q&A 50% #1 it's"
).split()

TAGS = ["", "", " (USA)", " (Europe) (Rev 1)", " [b]", " [HD, 1080p]"]

WITH_A_PLUS = [
    "{} + {}",
    "{} +3 {}",
    "Disney+ {} {}",
    "C++ {} {}",
    "C++/{} {}",
    "{} {} in C++",
    "Q1+Q2 {} {}",
    "{}  {}",
    "{} {} (18+)",
]


def bare_plus(name):
    return quote(name, safe="/+()")


MANGLINGS = {
    "quote_plus": lambda name: quote_plus(name, safe="/"),
    "%20 replaced": lambda name: quote(name).replace("%20", "+"),
    "%20 replaced, pluses bare": lambda name: bare_plus(name).replace("%20", "+"),
    "twice": lambda name: quote(quote(name)),
    "twice, pluses bare": lambda name: bare_plus(bare_plus(name)),
    "quote_plus, then quote": lambda name: quote(quote_plus(name, safe="/")),
    "no-break spaces": lambda name: bare_plus(name.replace(" ", "\u00a0")),
}


def generate_names(count):
    """One name in four has a hard shape."""
    rng = random.Random(20)
    for _ in range(count):
        shape = rng.choice(WITH_A_PLUS) if rng.random() < 0.25 else "{} {}"
        halves = [" ".join(rng.choices(WORDS, k=rng.randint(1, 2))) for _ in range(2)]
        folder = rng.choice(["/files/", "/My Files/"])
        yield folder + shape.format(*halves) + rng.choice(TAGS) + rng.choice([".pdf", ".cpp"])


NAMES = {
    *generate_names(1000),
    *("/Spectrum +3", "/Disney+ Hotstar", "/Sonic + Knuckles (USA)", "/C++/Two Sum.cpp"),
}
