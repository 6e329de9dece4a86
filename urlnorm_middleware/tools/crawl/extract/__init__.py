"""Extract the links from a response. Start reading at ``documents.py``."""
