"""Find mangled links in logs and exports, and judge them by the statuses there."""
