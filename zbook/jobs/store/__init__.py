"""This package holds all SQL. This file imports nothing, so that `status` stays quick."""
