"""This package stores jobs, speaks their chunks and writes their audiobooks."""
