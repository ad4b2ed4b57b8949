"""Decoding with a cache of 1,024 tokens, beside other engines."""
