from tests.support.inprocess import cluster  # noqa: F401
