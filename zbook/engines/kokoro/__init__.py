"""This package runs Kokoro on the CPU."""
