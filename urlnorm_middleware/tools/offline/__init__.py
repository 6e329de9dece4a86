"""What the tools can work out about a link without asking a site. This needs no extra."""
