"""What ProVerif's results say of each property."""

from n32verify.engines.interface import Answer, Finding, Output
from n32verify.engines.proverif.attacks import read_witness
from n32verify.engines.proverif.encoding import Encoding
from n32verify.engines.proverif.output import Outcome, QueryResult, UnreadableOutput, complaint, read_results
from n32verify.engines.proverif.queries import Queries, Query, query_key


def findings(encoding: Encoding, output: Output) -> dict[str, Finding]:
    if failure := _failure(output):
        return {each.prop.id: Finding(Answer.ERROR, detail=failure) for each in encoding.queries}
    results = read_results(output.text)
    found = {}
    for each in encoding.queries:
        try:
            found[each.prop.id] = _finding(encoding, output.text, results, each)
        except (UnreadableOutput, RecursionError) as cause:
            found[each.prop.id] = Finding(Answer.ERROR, detail=f"ProVerif's output cannot be used: {cause}.")
    return found


def _failure(output: Output) -> str:
    if said := complaint(output.text):
        return f"ProVerif reported: {said}"
    if output.status:
        return f"ProVerif exited with status {output.status}."
    return "" if output.text.strip() else "ProVerif printed nothing."


def _finding(encoding: Encoding, text: str, results: list[QueryResult], queries: Queries) -> Finding:
    security = [_result(results, query) for query in queries.security]
    reachable = _result(results, queries.reachable)
    for result in security:
        if result.outcome is Outcome.FALSE and result.trace:
            return Finding(Answer.BROKEN, read_witness(encoding, text, result.trace))
    if reachable.outcome is Outcome.TRUE:
        return Finding(Answer.UNREACHABLE, detail="ProVerif proved that no run reaches the claim.")
    for result in security:
        if result.outcome is not Outcome.TRUE:
            detail = f"ProVerif found neither a proof of `{result.query}` nor a trace that refutes it."
            return Finding(Answer.UNKNOWN, detail=detail)
    if reachable.outcome is Outcome.FALSE and reachable.trace:
        return Finding(Answer.HOLDS)
    return Finding(Answer.UNKNOWN, detail="ProVerif proved the property, but found no run to its claim.")


def _result(results: list[QueryResult], query: Query) -> QueryResult:
    matching = [result for result in results if query_key(result.query) == query.key]
    if len(matching) != 1:
        raise UnreadableOutput(f"it has {'several results' if matching else 'no result'} for `{query.text}`")
    return matching[0]
