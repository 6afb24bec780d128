"""Run heavy work on threads, worker processes or a cluster, through one scheduler."""
