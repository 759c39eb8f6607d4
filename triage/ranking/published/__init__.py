"""The two papers' rankers, learners and query strategies. Each is loaded only when it is chosen by name."""
