"""Mixed work with cancels and service kills, for as long as is asked."""
