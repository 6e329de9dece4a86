"""The crawler behind ``urlnorm crawl`` and the test helper. Start reading at ``crawler.py``.

Four types carry the data: a ``Link`` as it was found, a ``QueuedRequest`` for it, the ``Result`` of
that request, and a ``Finding``. In this package, a ``url`` is a path and query as a page writes
them, so it may have a raw space. A ``target`` is what is sent for it, with each space as ``%20``.

More terms, each with the module that has the details:

- A *speculative* link is text that only looks like a URL, as in JSON. Any other link is *real*.
- A *place* is an attribute, element or header that holds links (``extract/places.py``).
- A request's *purpose* says how to parse the response and what to check (``extract/links.py``).
- An *action* is a link that may change data, such as ``/post/7/delete`` (``../site/actions.py``).
- A *series* is the URLs that differ only in their numbers (``walk/traps.py``).
- To *judge* a link is to request its repairs and give it a verdict (``../site/judging.py``).
"""
