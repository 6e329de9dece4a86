"""``python -m urlnorm_middleware`` is the ``urlnorm`` command."""

from .tools.cli import main

raise SystemExit(main())
