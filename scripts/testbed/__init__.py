"""Starts the servers and child processes of the tests, the benchmarks and the scripts. See README.md."""
