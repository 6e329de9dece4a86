"""Asking a site: the clients, following redirects, and judging one link by the answers."""
