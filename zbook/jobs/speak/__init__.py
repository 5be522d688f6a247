"""This package speaks a job's chunks, and decides which takes are good enough."""
