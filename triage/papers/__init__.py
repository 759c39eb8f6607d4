"""The ranking experiment of Cao et al. (2018), with its tables and plots."""
