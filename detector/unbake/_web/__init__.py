"""What browsers read in a response: Content-Type, content codings, markup and declarations."""
