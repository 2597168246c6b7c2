"""The report as pages that need nothing but a browser: no script, no network, no other file."""
