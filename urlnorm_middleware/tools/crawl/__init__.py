"""The crawler behind ``urlnorm crawl`` and the test helper. Start reading at ``crawler.py``.

Four types carry the data: a ``Link`` as it was found, a ``QueuedRequest`` for it, the ``Result`` of
that request, and a ``Finding``. In this package, a ``url`` is a path and query as a page writes
them, so it may have a raw space. A ``target`` is what is sent for it, with each space as ``%20``.
"""
