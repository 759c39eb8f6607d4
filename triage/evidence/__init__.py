"""The numbers that describe a rule, one file for each source of them."""
