import pytest

from subspace_regions import chapter

DEFAULTS = {"m1": 9, "m2": 7, "rank": 2, "singular_values": None, "sigma": 1, "n": 100}
DEFAULTS |= {"is_complex": True}


def begin(**injected):
    cell = "# Parameters\n" + "".join(f"{name} = {value!r}\n" for name, value in injected.items())
    namespace = DEFAULTS | injected | {"In": [cell]}
    chapter.begin(namespace, " ".join(DEFAULTS))
    return namespace


def test_text_from_papermill_becomes_values():
    values = begin(singular_values="[1, 3, 2]", sigma="1e-3", is_complex="false", n=1e3)
    found = [values[name] for name in ("singular_values", "rank", "sigma", "is_complex", "n")]
    assert found == [[3, 2, 1], 3, 0.001, False, 1000]
    assert begin(rank=3)["singular_values"] == [8, 4, 2]


@pytest.mark.parametrize(
    ("injected", "message"),
    [
        ({"sigmaa": 1}, "no parameter 'sigmaa'"),
        ({"sigma": -1}, "sigma must be positive"),
        ({"sigma": "large"}, "sigma must be a number"),
        ({"rank": 7}, "rank must be below"),
        ({"rank": 3, "singular_values": [2, 1]}, "rank is 3, but"),
        ({"n": 20}, "n must exceed"),
    ],
)
def test_an_impossible_value_stops_with_a_plain_message(injected, message):
    with pytest.raises(ValueError, match=message):
        begin(**injected)


def test_a_users_text_stays_text_in_a_table():
    markdown = chapter.table([{"file": "<b>a|b</b>\n$x$"}])._repr_markdown_()
    assert markdown.splitlines()[2] == r"| \<b\>a\|b\</b\> \$x\$ |"


def test_verdicts_separate_a_failure_from_a_foreign_regime():
    assert "DISAGREES" in repr(chapter.verdicts(("claim", "", False)))
    assert "outside the regime" in repr(chapter.verdicts(("claim", "", False), in_regime=False))
