"""Showing a job's chunks and progress to people."""
