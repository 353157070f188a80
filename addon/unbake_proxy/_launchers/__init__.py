"""Ways to start the proxy: alone, or together with a program that uses it."""
