"""Serves the web page and the HTTP API, which leave the work to the Python API."""
