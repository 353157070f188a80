"""Real proxies, origins and browsers on loopback, for the tests and the benchmarks."""
