"""The way from a gate's rules to its decision, which all model kinds share."""

from collections.abc import Collection

from wearline.evaluation.decision import Decision, Outcome, Rule


def not_applied(names: list[str], why: str) -> list[Rule]:
    """List rules that were waived."""
    return [Rule(name, None, why) for name in names]


def failed_rules(rules: list[Rule]) -> list[Rule]:
    """Give the rules that applied and were not met."""
    return [rule for rule in rules if rule.passed is False]


def conclude(rules: list[Rule], passed: Outcome, summary: str, doubts: Collection[str] = ()) -> Decision:
    """Turn rules into a decision. If all are met, it has the outcome `passed` and the reason `summary`.

    `doubts` names the rules whose failure only leaves the model unproven. A leak makes every other figure
    meaningless, so it is reported before any other failure.
    """
    failed = failed_rules(rules)
    if not failed:
        return Decision(passed, summary, rules)
    refusals = {rule.name: rule.detail for rule in failed if rule.name not in doubts}
    if not refusals:
        return Decision("provisional", sentences("It can serve only as unproven.", failed[0].detail, summary), rules)
    if "leaks" in refusals:
        return Decision("rejected", refusals["leaks"], rules)
    if "evidence" in refusals:
        return Decision("insufficient_evidence", refusals["evidence"], rules)
    return Decision("rejected", sentences(*list(refusals.values())[:2]), rules)


def sentences(*parts: str) -> str:
    """Join the sentences that are not empty, each of them once."""
    return " ".join(dict.fromkeys(part for part in parts if part))
