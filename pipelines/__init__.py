"""Private. How work is spread over Beam and Ray."""
