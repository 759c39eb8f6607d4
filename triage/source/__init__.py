"""Finding call sites and definitions in code, which is read and never run."""
