"""Readers of users' files, and the tables that stages exchange."""
