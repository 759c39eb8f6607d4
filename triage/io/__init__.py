"""Opening, streaming and safe writing."""
