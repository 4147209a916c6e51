import pytest

from puppet_pose.config import Config
from puppet_pose.errors import InputError
from puppet_pose.files.config_reader import RunSettings, read_settings


def test_settings_are_read_in_any_case_and_spacing(write_file):
    path = write_file(
        '\ufeffMax-People: "4"\r\nBODY: Full  # legs\r\nstagewise: no\r\nmodel_dir:\r\n'
    )
    assert read_settings(path).config == Config(max_people=4, body="full", stagewise=False)
    assert read_settings(write_file("# max_people: 4\n")) == RunSettings()


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ('{"max_peple": 2}', "the nearest is 'max_people'"),
        ('{"max_people": 99}', "from 1 to 16"),
        ('{"max_people": 2, "max_people": 3}', "given twice"),
        ('{"max_people": 2,}', "line 1"),
        ('{"model_dir": null}', "must be text"),
        ('{"model_dir": ["a"]}', "one value"),
        ("[]", "settings by name"),
    ],
)
def test_bad_settings_error_names_the_cause(write_file, content, expected_error):
    with pytest.raises(InputError, match=expected_error):
        read_settings(write_file(content, ".json"))


def test_one_file_sets_every_group_and_may_use_an_alias(write_file):
    settings = read_settings(
        write_file("coast_time: &time 0.5\ndepth_tolerance: *time\nRectified: True")
    )

    assert (settings.config.coast_time, settings.inputs.depth_tolerance) == (0.5, 0.5)
    assert settings.inputs.rectified == "true"


def create_nested_aliases(depth):
    text = "&a0 [1,1,1,1,1,1,1,1,1]"
    for level in range(1, depth):
        text = f"&a{level} [{text}{f',*a{level - 1}' * 8}]"
    return text


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        pytest.param(create_nested_aliases(12), "aliases expanded", id="nested_aliases"),
        pytest.param("&a [*a]", "aliases expanded", id="recursive_alias"),
        pytest.param(f"[&a {'x' * 100_000}{',*a' * 999}]", "aliases expanded", id="long_string"),
        pytest.param("[" * 2000, "nested too deeply", id="deep_nesting"),
        pytest.param("x" * 1_000_000, "1000000 bytes", id="large_file"),
        pytest.param("1\n---\nmax_people: 2", "2 YAML documents", id="two_documents"),
    ],
)
def test_file_past_a_limit_raises_input_error(write_file, content, expected_error):
    with pytest.raises(InputError, match=rf"input\.yaml: .*{expected_error}"):
        read_settings(write_file(f"max_people: {content}"))
