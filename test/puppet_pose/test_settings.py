import pytest

from puppet_pose import Config, InputError


@pytest.mark.parametrize(
    ("changes", "name", "value"),
    [
        ({"Max People": " 3 "}, "max_people", 3),
        ({"max-people": 3.0}, "max_people", 3),
        ({"DETECTOR": "FMP"}, "detector", "fmp"),
        ({"stagewise": "No"}, "stagewise", False),
        ({"coast_time": 2}, "coast_time", 2.0),
    ],
)
def test_names_and_values_are_parsed_in_any_case_and_spacing(changes, name, value):
    parsed = getattr(Config().apply_changes(changes), name)
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_peeple": 2}, "the nearest is 'max_people'"),
        ({"max_people": 17}, "from 1 to 16"),
        ({"max_people": 2.5}, "a whole number"),
        ({"max_people": True}, "a whole number"),
        ({"coast_time": float("nan")}, "from 0 to 30"),
        ({"body": "lower"}, "one of upper, full"),
        ({"model_dir": None}, "must be text"),
        ({"stagewise": "maybe"}, "true or false"),
        ({"body": "full", "Body": "upper"}, "given twice"),
    ],
)
def test_bad_setting_error_states_the_valid_values(changes, message):
    with pytest.raises(InputError, match=message):
        Config().apply_changes(changes)
