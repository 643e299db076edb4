"""`swarmfuse devices`."""

from dataclasses import asdict

from ... import _backends
from .. import flags
from ..output import print_json, print_table


def devices(json: flags.Json = False) -> None:
    """List what can run here, and why the rest cannot."""
    found = _backends.devices()
    if json:
        print_json({"devices": [asdict(device) for device in found]})
        return
    rows = [(d.name, "yes" if d.available else "no", d.description if d.available else d.reason) for d in found]
    print_table(("device", "available", "details"), rows)
