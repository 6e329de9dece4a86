"""What the Flask and the Starlette example share: their files, and one policy for both."""

from pathlib import Path

from urlnorm_middleware import Policy

FILES = Path(__file__).parent / "files"

# Repair links that would be a 404. Product names hold no plus, so there, don't even ask.
policy = Policy(overrides={"/product/": {"when": "always"}})
