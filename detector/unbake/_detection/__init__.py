"""From a body and what is known beside it to a `Detection`. Start reading at precedence.py."""

from unbake._detection.result import Detection as Detection  # Pickles from unbake 1.0 look for it here.
