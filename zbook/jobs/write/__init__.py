"""Writing a job's audiobooks from its chosen takes."""
