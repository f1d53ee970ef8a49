"""From text to terms, with no data."""

import pytest
from helpers import refused

from regformula.formula.parse import parse
from regformula.formula.terms import term_name


def names(formula):
    return [term_name(term) for term in formula.terms]


def test_one_parse_serves_any_columns():
    parsed = parse("log(y) ~ . - w + I(x^2)")
    assert parsed.columns == ("y", "w", "x")
    assert names(parsed.formula(["y", "w", "x"])) == ["Intercept", "x", "I(x ** 2)"]
    assert names(parsed.formula(["a b", "w"])) == ["Intercept", "`a b`", "I(x ** 2)"]
    assert parse("log(y) ~ . - w + I(x^2)") is parsed


@pytest.mark.parametrize(
    ("text", "left", "assumed"),
    [
        ("y ~ g + x - C(g)", ["x"], ("g",)),
        ("y ~ C(g) + x - g", ["x"], ("g",)),
        ("y ~ g * x - x:factor(g)", ["g", "x"], ("g",)),
        ("y ~ C(g) + x - factor(g)", ["x"], ()),
        ("y ~ g + C(g) - g", ["C(g)"], ()),
    ],
)
def test_removal_under_another_spelling_records_its_assumption(text, left, assumed):
    formula = parse(text).formula()
    assert (names(formula)[1:], formula.assumed_labels) == (left, assumed)


def test_a_transform_is_not_its_column():
    with refused("not in the model"):
        parse("y ~ log(x) + z - x").formula()
