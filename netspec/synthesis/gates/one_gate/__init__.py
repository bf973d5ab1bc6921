"""Finding the one gate for a function, if it has one."""
