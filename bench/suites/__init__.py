"""One module a suite, each with a `run(options)` that prints Markdown."""
