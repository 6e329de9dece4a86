"""Request each link of a site. ``CrawlState`` in ``state.py`` holds what the crawl has learned."""
