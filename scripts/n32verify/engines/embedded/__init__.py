"""The embedded engine: a bounded backward search over partial orders, in plain Python."""

from n32verify.engines.embedded.findings import search
from n32verify.engines.embedded.fingerprint import searched_text

__all__ = ["search", "searched_text"]
