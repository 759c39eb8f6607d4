"""From a log to candidate rules and their evidence."""
