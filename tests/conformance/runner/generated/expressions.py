"""Random expressions, and their comparison."""

from __future__ import annotations

import re
from dataclasses import dataclass
from random import Random

from ..case_format import File
from ..exact_json import JsonObject, are_equal, format_json
from ..expressions import Evaluator, ExpressionFile
from ..settings import Settings
from . import grammar

KINDS = ["string", "number", "bool", "strings", "numbers", "list", "map"]
PLACEHOLDER = re.compile(r"<([a-z_]+)>")


@dataclass(frozen=True)
class Expression:
    text: str
    children: tuple[Expression, ...] = ()

    def list_subexpressions(self) -> list[str]:
        return [text for child in self.children for text in (child.text, *child.list_subexpressions())]


def generate_expression(random: Random, kind: str, depth: int) -> Expression:
    """Usually returns an expression of `kind`. The other cases test type conversion and type errors."""
    if kind in KINDS and random.random() < 0.03 or kind == "any" and (depth == 0 or random.random() < 0.85):
        kind = random.choice(KINDS)
    if random.random() < 0.07:
        return Expression(random.choice(grammar.NULL_OR_UNKNOWN.get(kind, []) + grammar.UNTYPED_NULL_OR_UNKNOWN))
    if kind in grammar.LEAVES and (depth == 0 or kind not in grammar.BRANCHES or random.random() < 0.15):
        return Expression(random.choice(grammar.LEAVES[kind]))
    children: list[Expression] = []

    def expand_placeholder(placeholder: re.Match[str]) -> str:
        children.append(generate_expression(random, kind if placeholder[1] == "same" else placeholder[1], depth - 1))
        return children[-1].text

    template = random.choice(grammar.GENERIC_BRANCHES if random.random() < 0.2 else grammar.BRANCHES[kind])
    return Expression(PLACEHOLDER.sub(expand_placeholder, template.replace("@", f"x{depth}")), tuple(children))


def find_mismatches(texts: list[str], reference: Settings, tested: Settings) -> dict[str, list[str]]:
    """Describes each expression on which the tools disagree."""
    source = ExpressionFile({}, [File("fixture.tf", grammar.FIXTURE)], compares_marks=True)
    expected, actual = Evaluator(source, reference), Evaluator(source, tested)
    expected.evaluate_all(texts)
    actual.evaluate_all(texts)

    def describe_outcome(evaluator: Evaluator, text: str) -> str:
        outcome: JsonObject = evaluator.outcomes[text]
        return " ".join([format_json(outcome), *evaluator.describe_errors(text, 1)])

    return {
        text: [text, f"expected {describe_outcome(expected, text)}", f"actual   {describe_outcome(actual, text)}"]
        for text in texts
        if not are_equal(expected.outcomes[text], actual.outcomes[text])
    }


def compare_expressions(seed: int, count: int, reference: Settings, tested: Settings) -> list[list[str]]:
    """Returns the differences, each minimised to the shortest subexpression that reproduces it."""
    random = Random(f"expressions {seed}")
    expressions = [
        generate_expression(random, random.choice([*KINDS, "any"]), random.choice([1, 2, 2, 3])) for _ in range(count)
    ]
    mismatches = find_mismatches(list(dict.fromkeys(item.text for item in expressions)), reference, tested)
    mismatched = [item for item in expressions if item.text in mismatches]
    if subexpressions := list(dict.fromkeys(text for item in mismatched for text in item.list_subexpressions())):
        mismatches |= find_mismatches(subexpressions, reference, tested)
    smallest = {
        min((text for text in [item.text, *item.list_subexpressions()] if text in mismatches), key=len)
        for item in mismatched
    }
    return [mismatches[text] for text in sorted(smallest)]
