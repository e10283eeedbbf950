//! A real control plane and real sinks on loopback: tests, demo and benchmark.
