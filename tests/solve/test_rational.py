import numpy as np

from netspec.solve.rational import nonnegative_solution, only_solution


def test_a_linear_program_gives_a_solution_or_a_proof():
    rng, solved = np.random.default_rng(0), 0
    for _ in range(200):
        a, b = rng.integers(-2, 3, (4, 7)).astype(object), rng.integers(-2, 3, 4).astype(object)
        x, y = nonnegative_solution(a, b)
        if x is None:
            assert (y @ a >= 0).all() and y @ b < 0
        else:
            assert min(x) >= 0 and (a @ np.array(x) == b).all()
            solved += 1
    assert 20 < solved < 180


def test_a_program_whose_ratios_all_tie_takes_few_pivots():
    a = np.vstack([np.random.default_rng(0).integers(-9, 10, (30, 120)), np.ones(120, int)]).astype(object)
    b = np.array([0] * 30 + [1], object)
    pivots = []
    x, _ = nonnegative_solution(a, b, lambda: pivots.append(1))
    assert min(x) >= 0 and (a @ np.array(x) == b).all()
    assert len(pivots) < 4 * len(a)


def test_equations_are_solved_just_where_they_have_one_solution():
    rng, solved = np.random.default_rng(0), 0
    for _ in range(300):
        width = int(rng.integers(1, 5))
        table = rng.integers(-1, 2, (width + rng.integers(-1, 2), width + 1))
        a, b = table[:, :-1].astype(object), table[:, -1].astype(object)
        x = only_solution(a, b)
        ranks = [np.linalg.matrix_rank(part) if len(table) else 0 for part in (table[:, :-1], table)]
        assert (x is not None) == (ranks == [width, width])
        if x is not None:
            assert (a @ np.array(x) == b).all()
            solved += 1
    assert 50 < solved < 250
