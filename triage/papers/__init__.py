"""All that only reproduces the two papers: their methods, and the experiment of Cao et al."""
