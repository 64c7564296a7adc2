import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.storage.yaml_file import read_yaml


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a: 1\nb:\n\tc: 2\n", "line 3 has a tab"),
        ("a:\N{NO-BREAK SPACE}1\nb: 2\n".encode(), "line 1 has a no-break space"),
        (b"```yaml\na: 1\n```\n", "line 1 has a Markdown fence"),
        ("a: 1  # 90\N{DEGREE SIGN}\n".encode("cp1252"), "not text in UTF-8"),
        (b"a: 1\na: 2\n", "line 2 sets 'a' a second time"),
        (b"a: 1\n---\na: 2\n", "holds 2 documents"),
    ],
    ids=range(6),
)
def test_a_fault_that_is_hard_to_see_is_named(tmp_path, content, cause):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_yaml(tmp_path / "a.yaml")
