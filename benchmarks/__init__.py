"""Speed and memory, each figure beside a yardstick from the same run."""
