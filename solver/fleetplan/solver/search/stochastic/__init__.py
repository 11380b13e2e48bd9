"""The search over scenarios: dual decomposition of a stochastic program, inside branch and bound.

Each scenario has its own matrix, and the *commitments* are the columns on which scenarios must agree. The
`relaxation` of the `extensive_form` gives a first bound, and the `tree` branches on the shared binaries. A
solution comes from `trials`, which round the commitments and solve the `subproblems`, one for each scenario,
with them fixed. A stronger bound comes from Lagrangian relaxation: each scenario chooses its own commitments,
at prices that come from the LP's duals. If the gap is still open, `solve` gives the extensive form to HiGHS
as one MIP. Small problems and other back ends go straight to that MIP. It knows no planning rule.
"""
