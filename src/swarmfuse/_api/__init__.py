"""The functions and classes that users call. Each checks its arguments and hands a problem to the engine."""
