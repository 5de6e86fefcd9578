"""Benchmarks. Run them with: make bench ARGS=--help"""
