"""Tell whether a crawl is complete: whether it has seen enough of the site to pass it."""
