import pytest


def rounded(value, within=1e-4):
    """Another process may sum with another number of threads."""
    if isinstance(value, dict):
        return {key: rounded(inner, within) for key, inner in value.items()}
    if isinstance(value, list):
        return [rounded(inner, within) for inner in value]
    return pytest.approx(value, abs=within) if isinstance(value, float) else value
