"""Files of public sources to rows: a module for each format. `detect.parse` is the way in."""
