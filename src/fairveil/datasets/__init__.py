"""Benchmark tables and the generated hospital."""
