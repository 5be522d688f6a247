"""All SQL: jobs, takes, paces and written files. It imports nothing, so `status` stays quick."""
