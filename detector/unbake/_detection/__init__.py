"""From a body and what is known beside it to a `Detection`. Start reading at precedence.py."""

from unbake._detection.result import Candidate, Detection

__all__ = ["Candidate", "Detection"]  # Pickles from unbake 1.0 look for them here.
