"""Work of several training runs: a grid of experiments and its report, and induction."""
