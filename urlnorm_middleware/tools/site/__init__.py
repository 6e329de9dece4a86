"""Request URLs from a site, and judge a link by the responses. The verbs share this code."""
