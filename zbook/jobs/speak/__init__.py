"""Speaking a job's chunks, and deciding which takes are good enough."""
