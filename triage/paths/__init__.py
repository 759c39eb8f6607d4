"""Rules held against every path of the project's source, whether or not a test takes it."""
