"""Request each link of a site. All state that changes during a crawl is under ``state.py``."""
