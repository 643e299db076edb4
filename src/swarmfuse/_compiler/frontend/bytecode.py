from ..program import Unsupported


def decompile(code):
    raise Unsupported("no source")
