import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.storage.yaml_file import read_yaml

ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a: 1\nb:\n\tc: 2\n", r"\\t.*line 3"),
        (b"a: " + b"[" * 500 + b"]" * 500, "line 1 is nested more than 20 deep"),
        (ALIASES.encode(), "more than 10000 values"),
        (b"a: &a [*a]", "20 levels"),
        (b"#" * 300_000, "larger than 256 KiB"),
        (b"a: {<<: 1}", "line 1 merges"),
        ("a: 1  # 90\N{DEGREE SIGN}\n".encode("cp1252"), "not text in UTF-8"),
        (b"a: 1\na: 2\n", "line 2 sets 'a' a second time"),
        (b"a: 1\n---\na: 2\n", "holds 2 documents"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_in_one_line(tmp_path, content, cause):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        read_yaml(tmp_path / "a.yaml")
    assert "\n" not in str(caught.value)


def test_a_merge_key_yields_to_the_entries_beside_it(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "a: &a {x: 1, y: no}\nb: &b {x: 2, z: ~}\nc: {y: 'null', <<: [*a, *b]}"
    )
    assert read_yaml(tmp_path / "a.yaml")["c"] == {"x": "1", "y": "null", "z": None}
