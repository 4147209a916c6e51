"""Lifecycle, parameters, diagnostics and threads that the nodes share."""
