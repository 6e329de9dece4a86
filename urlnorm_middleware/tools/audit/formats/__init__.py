"""Read requests from logs and exports, whoever wrote them."""
