"""The benchmarks that `make bench` runs. They use only loopback."""
