def test_the_module_is_built(next_module):
    assert next_module == "580.178.04"
