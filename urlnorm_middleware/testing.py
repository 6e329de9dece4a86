"""Keep mangled links out of a site, from its own tests."""

from .tools.testing import assert_no_mangled_links

__all__ = ["assert_no_mangled_links"]
