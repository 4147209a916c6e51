"""The trained models that ship in the package, and their loader."""
