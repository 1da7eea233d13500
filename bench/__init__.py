"""Benchmarks of tagsim. Run them with `make bench`; `make bench BENCH_ARGS=--help` lists the options."""
