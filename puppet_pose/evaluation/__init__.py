"""Scoring the tracker on labelled clips."""
