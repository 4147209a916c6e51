import pytest

from puppet_pose_ros.parameter_files import ParameterFileError, read_parameters

HEADER = "/**:\n  ros__parameters:\n"


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, node_name="/left/tracker_node", encoding="utf-8"):
        (path := tmp_path / "parameters.yaml").write_bytes(text.encode(encoding))
        return read_parameters(path, node_name)

    return read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_text_and_nested_names_are_dotted(read_text, encoding):
    text = HEADER + "    count: 010\n    zones: [a, b]\n    a:\n      points: ''\n"

    values = read_text(text.replace("\n", "\r\n"), encoding=encoding)

    assert values == {"count": "010", "zones": ["a", "b"], "a.points": ""}


@pytest.mark.parametrize(
    "section",
    ["/left/tracker_node", "left/tracker_node", "/**/tracker_node", "/*/tracker_node", "/left/*"],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_specific_section_overrides_wildcard_in_any_order(read_text, section, is_first):
    sections = [f"{section}: {{ros__parameters: {{a: 1}}}}\n", HEADER + "    a: 2\n    b: 3\n"]

    assert read_text("".join(sections if is_first else sections[::-1])) == {"a": "1", "b": "3"}


def test_sections_of_other_nodes_are_ignored(read_text):
    text = "left: {tracker_node: {ros__parameters: {a: 1}}}\n"
    text += "".join(
        f"{name}: {{ros__parameters: {{a: 2}}}}\n"
        for name in ("/right/tracker_node", "tracker_node", "/**/flow_node")
    )

    assert read_text(text) == {"a": "1"}


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        (HEADER + "    a: 1\n    b: 2\n    a: 3\n", "a is given twice .* line 5"),
        (HEADER + "    a: 1\n" + HEADER + "    a: 2\n", "a is given twice"),
        (HEADER + "    a.b: 1\n    a: {b: 2}\n", "a.b is given twice"),
        (HEADER + "    a:\n", "a on line 3 must have one value"),
        (HEADER + "    a: 1\n  b: 2\n", "'b' on line 4 must be under"),
        ("/**:\n  ros_parameters:\n    a: 1\n", "under 'ros__parameters:'"),
        ("max_people: 2\n", "under a node's name"),
        ("", "no parameters"),
        (HEADER + "\ta: 1\n", "line 3"),
        ("tracker_node: {ros__parameters: {a: 1}}", "does not match the node '/left/tracker_node'"),
        ("/**/traker_node: {ros__parameters: {a: 1}}", "Name the section '/../tracker_node'"),
        (HEADER + "    a: &a {b: *a}\n", "recursion"),
    ],
)
def test_malformed_file_raises_with_cause(read_text, text, expected_error):
    with pytest.raises(ParameterFileError, match=f"parameters.yaml: .*{expected_error}"):
        read_text(text)


def test_nested_aliases_raise_before_full_expansion(read_text):
    lines = ["    a0: &a0 {x: 1, y: 1}\n"]
    lines += [f"    a{i}: &a{i} {{x: *a{i - 1}, y: *a{i - 1}}}\n" for i in range(1, 60)]

    with pytest.raises(ParameterFileError, match="more than 100000 entries"):
        read_text(HEADER + "".join(lines))
