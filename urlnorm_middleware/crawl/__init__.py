"""Walk a site: find the links in its documents, account for each, and report."""
