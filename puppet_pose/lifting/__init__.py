"""Lifting 2D poses to 3D bodies in meters."""
