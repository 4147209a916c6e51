"""A detector that runs one of the single-pose MoveNet files."""
