from dataclasses import dataclass

import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class Example(Settings):
    gain: float = setting(1.0, "", low=0, high=10)
    count: int = setting(1, "", low=1)
    on: bool = setting(False, "")
    mode: str = setting("a", "", choices=("a", "b"))
    box: tuple[float, ...] = setting((), "")


def test_values_are_accepted_as_users_type_them():
    typed = Example(gain="5e-06", count="3.0", on="True", box="[1, 2.5]")
    assert typed == Example(5e-06, 3, True, "a", (1.0, 2.5))
    assert type(Example(gain=1).gain) is float
    assert Example(count=str(2**60 + 1)).count == 2**60 + 1


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"gain": 11}, "gain is 11, but must be a number, at least 0 and at most 10"),
        ({"gain": "nan"}, "gain is 'nan'"),
        ({"gain": "0,5"}, "gain is '0,5'"),
        ({"gain": True}, "gain is True"),
        ({"count": 1.5}, "a whole number, at least 1"),
        ({"on": "maybe"}, "true or false"),
        ({"mode": "c"}, "one of a, b"),
        ({"box": "1, x"}, "a list, each item a number"),
        ({"gian": 1}, "Did you mean 'gain'"),
    ],
)
def test_a_bad_value_is_named_with_the_valid_ones(values, words):
    with pytest.raises(InputError, match=words):
        Example.from_mapping(values)
