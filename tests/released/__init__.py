"""Methods as an outside author wrote them for a released version. Never edit them: they must keep working."""
