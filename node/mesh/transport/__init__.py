"""Finds peers, pairs with them and keeps a link to each."""
