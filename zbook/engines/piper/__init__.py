"""This package runs Piper voices on the CPU."""
