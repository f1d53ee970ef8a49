"""From text to terms, with no data."""

import json

import patsy
import pytest
from helpers import refused
from hypothesis import given, settings
from hypothesis import strategies as st

from regformula import RegformulaError
from regformula.formula.parse import parse, parse_expression
from regformula.formula.terms import Call, Constant, Formula, Name, columns_of, term_name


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


def joined(parts):
    return st.builds("({} {} {})".format, parts, st.sampled_from("+*:/"), parts) | st.builds(
        "({} + e)**{}".format, parts, st.integers(1, 3)
    )


@settings(max_examples=150)
@given(
    st.lists(st.recursive(st.sampled_from("abcd"), joined, max_leaves=5), min_size=1, max_size=3),
    st.sampled_from(["+", "*", ":", "/"]),
    st.sampled_from(["", " - 1", " + 0", " + 0 + 1", " + a:b - b:a"]),
)
def test_terms_and_their_order_are_patsys(parts, operator, ending):
    text = f"y ~ h + {operator.join(parts)}{ending}"
    expected = [term.name() for term in patsy.ModelDesc.from_formula(text).rhs_termlist]
    assert names(parse(text).formula()) == expected


@pytest.mark.parametrize(
    "factor",
    ["I(x**2/-z)", "C(g,Treatment( 'a' ),levels = ['a','b'])", "np.log(x+1e-3)", "I((x>=0)&(z<1))"],
)
def test_factors_have_patsys_names(factor):
    assert parse_expression(factor).name == patsy.EvalFactor(factor).name()


PIECES = """x g T pi . 0 1 2.5 'a' `b` + - * / : ^ %% %in% ! ~ == < & | ( ) ) [ ] , , = $ d$x c( I(
C( cut( ns( poly( scale( seq( factor( relevel( offset( max( levels= NULL"""


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=9))
def test_any_text_is_read_or_refused(pieces):
    text = " ".join(pieces)
    text = f"y ~ {text}{')' * (text.count('(') - text.count(')'))}"
    try:
        formula = parse(text).formula(["x", "g"])
    except RegformulaError as error:
        assert "^" in str(error).splitlines()[-1]
    else:
        assert all(columns_of(factor.expression) for factor in formula.factors)


# In R: attributes(terms(y ~ ...))[c("intercept", "term.labels")]
@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("a + b %in% a", "Intercept a a:b"),
        ("(a + b) %in% (c + d)", "Intercept c:d:a c:d:b"),
        ("a * b %in% c", "Intercept a c:b a:c:b"),
        ("(a + b)^(2)", "Intercept a b a:b"),
        ("a + -1", "a"),
        ("-1 + a", "a"),
        ("(a - 1) + b", "a b"),
        ("0 + a - 0", "Intercept a"),
        ("d$a + d$`b`", "Intercept a `b`"),
    ],
)
def test_rs_operators_between_terms(right, terms):
    assert names(parse(f"y ~ {right}").formula()) == terms.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ k + (x - 1)", "outside any brackets. For arithmetic, write I"),
        ("y ~ k * (0 + x)", "outside any brackets"),
        ("y ~ (a + b - 1)^2", "outside any brackets"),
        ("y ~ z + x > 0", "unclear where this term starts"),
        ("y ~ !b + x", "unclear where this term starts"),
        ("y ~ x + (1 + x | g)", "Random effects"),
        ("y ~ (a + b)^x", "whole power"),
        ("a$y ~ b$x", "two tables"),
        ("y ~ d[, 1]", "cannot index"),
        ("y ~ x ~ z", "only one ~"),
        ("y ~ x - offset(z)", "only be added"),
        ("y ~ g * offset(z)", "only be added"),
        ("y ~ log(offset(z))", "a term of its own"),
        ("y ~ offset(z, 2)", "one argument"),
        ("cbind(d$a, e$b) ~ lgo(x) + (", "several responses.*Fit each in turn"),
        ("scale(y[, 1]) ~ x^2 + Error(b)", "error strata.*add the block"),
        ("y ~ Log(x)", r"Did you mean log\("),
        ("y ~ .(x)", "not a function"),
        ("y ~ lag(x)", "call. Pass your own"),
        ("y ~ rcs(x, 3)", "call. Pass your own"),
        ("y ~ Hmisc::cut(x, 3)", "call. Pass your own"),
        ("", "needs a response"),
    ],
)
def test_refusals(text, message):
    with refused(message):
        parse(text).formula()


def test_offsets_stand_apart_from_the_terms():
    parsed = parse("y ~ offset(log(n)) + x + stats::offset(z)")
    formula = parsed.formula()
    assert parsed.columns == ("y", "n", "x", "z")
    assert [f.expression for f in formula.offsets] == [Call("log", (Name("n"),)), Name("z")]
    assert formula.expressions[:2] == [Name("y"), Name("x")]
    assert formula.with_factors(lambda e: Call("C", (e,))).offsets == formula.offsets
    rebuilt = Formula.of(formula.response, formula.terms, formula.offsets)
    assert parse(rebuilt.text).formula() == formula


def test_one_expression():
    assert parse_expression("1 / x^2") == parse_expression("I(1/x**2)")
    assert parse_expression("log(dose)") == parse("y ~ log(x = dose)").formula().factors[0]
    assert parse_expression("ok").expression == Name("ok")
    assert columns_of(parse_expression("f(age) > 20 & sex == 'F'", ["f"]).expression) == [
        "age",
        "sex",
    ]
    assert parse_expression("ok == T").expression.args[1] == Name("T")
    assert parse_expression("ok == T", columns=["ok"]).expression.args[1] == Constant(True)
    for text, message in [("", "missing"), ("y ~ x", "has none"), ("sex = 'F'", "write ==")]:
        with refused(message):
            parse_expression(text)


def test_real_calls_parse_or_are_refused_for_their_reason(reference):
    for case in json.loads((reference / "r-calls" / "cases.json").read_text()):
        if "refuse" in case:
            with refused(case["refuse"]):
                parse(case["formula"])
        else:
            header = (reference / "r-calls" / case["data"]).read_text().splitlines()[0]
            columns = header.replace('"', "").split(",")
            assert set(columns_of(*parse(case["formula"]).formula(columns).expressions)) <= {
                *columns
            }
