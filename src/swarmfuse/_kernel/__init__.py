"""What a method is written against: the Python description of its state, and the C words in `include`."""

from pathlib import Path

INCLUDE = Path(__file__).parent / "include"
