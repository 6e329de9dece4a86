"""Find mangled links by asking a site. It knows no HTTP client: a front passes in a ``Fetch``."""
