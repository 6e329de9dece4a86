"""``python -m urlnorm_middleware`` is the ``urlnorm`` command."""

from .cli import main

raise SystemExit(main())
