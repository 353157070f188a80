"""From a body and what is known beside it to a `Detection`."""
