"""What would make a score flatter: the wrong split, or a column that leaks the target."""
