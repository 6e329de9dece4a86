"""Walk a site: ``visit`` asks, ``effect`` decides, ``ledger`` records, and ``loop`` runs them."""
