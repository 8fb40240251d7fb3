"""Runs PecanPy in its own environment: EDGES OUT THREADS. Writes vectors and prints the seconds taken."""

import sys
import time

import numpy as np
from pecanpy.pecanpy import FirstOrderUnweighted

if __name__ == "__main__":
    edges, out, threads = sys.argv[1:]
    # Its fastest mode, which is exact for p = q = 1.
    graph = FirstOrderUnweighted(p=1, q=1, workers=int(threads), random_state=0)
    graph.read_edg(edges, weighted=False, directed=False)
    seconds = []
    # Every call compiles its walker anew. The second, trivial call measures that, to be taken off.
    for walks, length in [(1, 1), (1, 1), (10, 80)]:
        start = time.perf_counter()
        vectors = graph.embed(dim=128, num_walks=walks, walk_length=length, window_size=10)
        seconds.append(time.perf_counter() - start)
    print(seconds[2] - seconds[1])
    np.savez(out, nodes=np.array(graph.nodes, int), vectors=vectors)
