"""The proxy's benchmarks. Each part is a module with a `run(setting)` function."""
