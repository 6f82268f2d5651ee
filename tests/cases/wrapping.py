"""The oracles are no judges of a layer in which their integers wrap."""

from utcodegen.fixed.overflow import would_wrap
from utcodegen.reference import evaluate, read, run_graph


def trusted_outputs(graph, samples):
    """For each sample, the reference's outputs by position, but for those that follow a wrap."""
    spoiled = set()

    def observe(node, inputs, results):
        if spoiled.intersection(node.inputs) or would_wrap(lambda: evaluate(node, inputs)):
            spoiled.update(node.outputs)
        return results

    for known in run_graph(graph, samples, observe):
        yield {i: read(y, known) for i, y in enumerate(graph.outputs) if y not in spoiled}
        remembered = {state.old for state in graph.states if state.new in spoiled}
        spoiled.clear()
        spoiled.update(remembered)
