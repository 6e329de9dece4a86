"""Turn the summary of a crawl into findings, and print them."""
