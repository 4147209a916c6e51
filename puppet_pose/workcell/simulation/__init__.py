"""A simulated robot cell with ground truth, for the demos, the tests and the benchmarks."""
