"""The steps of read_pairs.py."""
