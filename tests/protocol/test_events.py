from covey_protocol.events import brief_call


def test_a_call_is_never_shown_as_python_would():
    assert brief_call("plan", {"steps": [{"id": "a"}, {"id": "b"}]}) == "a plan of 2 steps"
    assert brief_call("tag", {"labels": ["a", None]}).replace(" ", "") == 'tag["a",null]'
