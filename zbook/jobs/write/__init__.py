"""This package writes a job's audiobooks from its chosen takes."""
