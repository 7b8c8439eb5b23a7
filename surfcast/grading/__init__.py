"""A grade from start to finish: plan, write inputs, run, score in SQL, record."""
