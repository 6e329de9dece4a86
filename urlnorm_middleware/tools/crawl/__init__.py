"""Walk a site: ``visit`` asks, ``outcome`` decides, ``ledger`` records, and ``loop`` runs them."""
