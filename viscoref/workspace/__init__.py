"""Making, checking, running and cleaning a workspace."""
