import msgspec
import pytest
from msgspec import inspect

from protocol.evidence import Evidence
from protocol.repairs import Repair, repairs_for
from protocol.rules import RULES
from protocol.rules.rule import DAY, Phase, Severity
from protocol.scoring import Finding, Outcome, Result, Verdict, exit_code, judge, score_of

SCORED = [rule for rule in RULES.values() if rule.severity is Severity.VIOLATION]


def evidence(**changes):
    facts = {"spec_version": (1, 0, 0)}
    for fact in (rule.fact for rule in RULES.values()):
        part, _, name = fact.partition(".")
        facts.setdefault(part, {})[name] = 0
    for part, values in changes.items():
        facts[part] |= values
    return msgspec.convert(facts, Evidence, strict=False)


def outcomes(verdict, outcome):
    return {result.rule for result in verdict.results if result.outcome is outcome}


def test_evidence_has_no_field_that_can_hold_text():
    def leaves(kind):
        if isinstance(kind, inspect.StructType):
            inner = [field.type for field in kind.fields]
        else:
            inner = getattr(kind, "types", None) or getattr(kind, "item_types", None)
        return {leaf for each in inner for leaf in leaves(each)} if inner else {type(kind)}

    assert leaves(inspect.type_info(Evidence)) == {
        inspect.IntType,
        inspect.BoolType,
        inspect.NoneType,
    }


def test_the_score_is_the_share_rounded_down():
    verdict = judge(evidence(tasks={"bad_ids": 7}))
    assert verdict.score == 100 * (len(SCORED) - 1) // len(SCORED) == score_of(verdict)
    assert [phase for phase, share in verdict.phases.items() if share < 100] == ["format"]


@pytest.mark.parametrize(
    ("changes", "code"), [({}, 0), ({"files": {"shrunk": 1}}, 0), ({"memory": {"undated": 1}}, 1)]
)
def test_warnings_and_advice_cost_nothing(changes, code):
    verdict = judge(evidence(**changes))
    assert (verdict.score, exit_code(verdict)) == (100, code)


def test_rules_on_a_missing_file_fail_only_if_it_is_required():
    verdict = judge(evidence(soul={"missing": 1}, errors={"missing": 1}))
    assert [finding.rule for finding in verdict.findings] == ["soul-missing"]
    assert outcomes(verdict, Outcome.BLOCKED) == {"soul-stale"}
    assert outcomes(verdict, Outcome.NOT_APPLICABLE) == {"error-overdue"}
    assert verdict.score == 100 * (len(SCORED) - 3) // (len(SCORED) - 1)


@pytest.mark.parametrize(("passed", "score", "code"), [(5, 50, 1), (4, 20, 2)])
def test_age_alone_never_takes_a_node_below_50(passed, score, code):
    def results(count, outcome, timed=False):
        return (Result("from-another-release", Phase.FORMAT, outcome, timed),) * count

    timeless = results(passed, Outcome.PASSED) + results(10 - passed, Outcome.FAILED)
    verdict = Verdict(score, (), timeless + results(10, Outcome.FAILED, timed=True), {})
    assert (score_of(verdict), exit_code(verdict)) == (score, code)


def test_older_and_newer_nodes_can_be_judged():
    sent = b'{"spec_version":[1,4,0],"soul":{"missing":false,"mood":3},"dreams":{"count":1}}'
    verdict = judge(msgspec.json.decode(sent, type=Evidence))
    assert (verdict.score, outcomes(verdict, Outcome.PASSED)) == (100, {"soul-missing"})
    assert len(outcomes(verdict, Outcome.NOT_CHECKED)) == len(SCORED) - 1
    assert judge(Evidence(spec_version=(1, 0, 0))).score == 0


def test_a_verdict_is_equal_while_only_ages_change_and_survives_the_wire():
    verdict = judge(evidence(memory={"age": 8 * DAY}))
    assert verdict == judge(evidence(memory={"age": 9 * DAY}, soul={"age": DAY}))
    assert msgspec.json.decode(msgspec.json.encode(verdict), type=Verdict) == verdict


def test_repairs_are_named_for_known_rules_only():
    findings = tuple(Finding(c, Phase.FORMAT, Severity.VIOLATION) for c in ("new", "memory-stale"))
    assert repairs_for(Verdict(90, findings, (), {})) == [Repair.FLAG_MEMORY]
