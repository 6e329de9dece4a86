"""A baseline is a file of known findings, which do not fail a crawl."""
