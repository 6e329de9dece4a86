"""The ``urlnorm`` command and the test helper. The middleware imports nothing from here."""
