"""What methods with restarts share: when a restart ends, and whether restarts agree."""
