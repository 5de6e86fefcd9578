"""System calls that Python lacks, shared with `node`."""
