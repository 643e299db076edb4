"""Parameters that all curves share: `blocks` has the algebra, `descent` the local search, and `search` the global."""

from .search import search_shared

__all__ = ["search_shared"]
