"""Source files and the synthetic ocean, turned into Arrow tables."""
