"""Read requests from logs and exports. ``detection.py`` picks the reader for a file."""
