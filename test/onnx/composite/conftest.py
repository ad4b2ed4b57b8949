import pytest


@pytest.fixture(params=["host-dynamic", "vmvx-dynamic", "vmvx-constant", "gfx942-dynamic"])
def variant(request):
    """These operators are made of the others, and their node tests cover static shapes."""
    return request.param.split("-")
