"""Each row's nearest rows, and what is built from them: the graph, the vote and spanning trees."""
