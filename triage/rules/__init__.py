"""What each kind of rule means."""
