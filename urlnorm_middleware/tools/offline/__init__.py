"""What can be told about a link without sending a request. No library is needed here."""
