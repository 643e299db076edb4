"""The state and the arguments that the drivers add to those of every method."""

from __future__ import annotations

from ..._kernel.fields import Field, Type, own, own_vector, rows, scores, uniform

FIELDS = (
    uniform("steps", "i64"),  # completed steps
    uniform("iteration", "i64"),  # completed iterations, counting the start
    uniform("evals", "i64"),  # evaluations so far
    uniform("budget", "i64"),  # the most that `evals` may reach
    uniform("improved_at", "i64"),  # the iteration that last changed the incumbent
    uniform("pause_at", "i64", stored="until"),  # the iteration at which it waits for its run's other swarms
    uniform("next_sync", "i64", stored="due"),  # the iteration of the method's next synchronisation
    uniform("history_count", "i64", stored="notes"),  # entries written to the history's ring buffer
    uniform("incumbent_value", "scalar", stored="record_value"),  # the score of the best point evaluated
    uniform("incumbent_violation", "scalar", stored="record_violation"),
    uniform("status"),  # a `Status`
    uniform("begun"),  # whether the method's `begin` has run
    uniform("wanted"),  # the number of points in this step
    uniform("done"),  # how many of them have scores, in a step that was cut short
    uniform("proposed"),  # whether such a step has its points already
    uniform("improved"),  # whether this step changed the incumbent
    uniform("has_converged", stored="settled"),  # set by the method, to end the search
    uniform("polishing"),  # POLISH_OFF, POLISH_STARTING or POLISH_RUNNING
    uniform("method_status", stored="ending"),  # during the polish: why the method's search ended
    uniform("method_wanted", stored="held"),  # and its `wanted`, in case a larger budget lets it go on
    uniform("sync_pending", stored="met"),  # whether `after_sync` is still to run
    uniform("sync_count", stored="meetings"),  # completed synchronisations
    uniform("run_ended", stored="closed"),  # whether a synchronisation has ended the whole run
    own_vector("x"),  # the particle's point in this step
    scores("scores"),  # the scores of this step
)
SYNC_FIELDS = ("pause_at", "next_sync", "sync_pending", "sync_count", "run_ended")
POLISH_FIELDS = ("polishing", "method_status", "method_wanted")

WANTS_DERIVATIVES = uniform("wants_derivatives")  # set by a method that requested them, for the steps that use them
VARIABLES = own_vector("variables")  # the user's variables, where they differ from the coordinates
TEAM_COPY = rows("team_x", stored="shown")  # the whole point, for an objective whose team holds it in registers

HEAD_ENTRIES = {
    "best_candidate": "nominee",  # 1 + the number of a particle that beats the incumbent, or 0
    "incumbent_x": "record_x",  # the best point evaluated
    "incumbent_outputs": "record_extras",  # its extra outputs
}
"""What a swarm's head holds after its uniform fields, with the names that checkpoints have for them."""

TABLES: dict[str, Type] = {
    "low": "scalar",  # the box of coordinates
    "high": "scalar",
    "starts": "gene",  # the points of `x0`
    "codes": "scalar",  # `Space.code_table`
    "data": "scalar",  # the numbers that the objective captured
    "ints": "whole",  # and the integers
}

ARGUMENTS: dict[str, Type] = {
    "max_iters": "i64",
    "max_evals": "i64",
    "reserve": "i64",  # the evaluations that the method leaves for the polish
    "polish_evals": "i64",  # the most that the polish may take
    "stall": "i64",
    "pause": "i64",  # the iteration at which every swarm waits for the user's callback
    "evals_in_time": "i64",  # what a swarm's `evals` will be at `max_time`, by its pace, if that is the only budget
    "points_at": "i64",  # where the exchange buffer has the points that the host is to evaluate,
    "values_at": "i64",  # their outputs,
    "counts_at": "i64",  # and how many of those each swarm has
    "partials_at": "i64",  # where it has the parts of divided reductions
    "signal_at": "i64",  # in the exchange buffer, if the kernel is interruptible
    "target": "scalar",
    "sign": "scalar",  # -1 to maximise
    "objective_noise": "scalar",  # `Problem.noise`, or the solvers' tolerance if that is greater
    "cube_low": "scalar",  # the bounds, if all coordinates have the same
    "cube_high": "scalar",
    "seed0": "u32",
    "seed1": "u32",
    "first_problem": "u32",  # the numbers of this launch's first problem and run in the whole job
    "first_run": "int",
    "runs": "int",
    "steps": "int",  # the most that one launch of the fused driver takes
    "first_group": "int",  # of a launch that runs only one worker's share of the groups
    "start_count": "int",  # the number of points in `x0`
    "row_stride": "int",  # the distance between two problems' rows of a batch
    "history_capacity": "int",  # the entries in each swarm's ring buffer, a power of two or 0
    "stop_on_raise": "int",  # whether a `raise` in the objective ends the search
    "checks_derivatives": "int",  # whether every step computes and keeps those that a method gets only on request
    "may_converge": "int",  # whether the method may end the search, which it may not if the user gave a budget
}
"""The members of the C struct `Job` that are not a method's options or the places of tables."""


def flag_counts(flags: int) -> list[str]:
    """The host's names for the entries of a head's `flag_counts`: the evaluations that set each of `Program.flags`."""
    return [f"flag_count{k}" for k in range(flags)]


def stream(name: str, words: int) -> Field:
    """The state of a random number generator between steps."""
    return own(name, words, "u32")


def extra_outputs(count: int) -> Field:
    """What the particle's evaluation yielded beyond its score."""
    return own("extra_outputs", count, stored="extras")
