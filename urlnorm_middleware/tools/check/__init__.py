"""``urlnorm check``: try mangled links to a live site, as a browser would."""
