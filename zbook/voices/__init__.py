"""This package holds voice profiles, enrolled voices and the pace of each language."""
