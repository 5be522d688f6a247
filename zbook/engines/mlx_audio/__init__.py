"""This package runs KittenTTS, VoxCPM2 and Maya2 through mlx-audio."""
