"""This package runs the ZONOS2 voice-cloning model in MLX."""
