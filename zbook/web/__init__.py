"""The web page and the HTTP API: parse, call the Python API, answer."""
