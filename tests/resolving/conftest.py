from tests.api.conftest import resolver_folder  # noqa: F401
