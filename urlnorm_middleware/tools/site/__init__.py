"""Request URLs from a site, and judge a link by the responses. The subcommands share this code."""
