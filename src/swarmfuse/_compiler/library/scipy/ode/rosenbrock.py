"""Rodas5P, an L-stable Rosenbrock method of order 5 (Steinebach, BIT Numerical Mathematics 63, 27, 2023).

Every step does the same work, with no Newton iteration, which suits lanes. With W = I - h gamma J, stage s solves

    W k_s = gamma (h f(t + c_s h, y + sum_j a_sj k_j) + sum_j C_sj k_j + h^2 d_s df/dt).

The method follows a stiff, forced system with long steps whose ends are right, while its interpolant may be far off. So
a ninth stage measures the interpolant's defect in the middle of the step, which also has to meet the tolerance.
"""

import numpy as np

from ....values.scalars import Scalar, where
from ....values.tensors import Tensor
from .callbacks import Callback
from .linear import linearised
from .steps import Stage, Step, stages
from .vectors import vector, weighted

_GAMMA = 0.21193756319429014
_NODES = (0, 0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664, 1, 1, 1, 0.5)
_D = (_GAMMA, -0.42387512638858027, -0.3384627126235924, 1.8046452872882734, 2.325825639765069, 0, 0, 0, 0)
_B = (-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256, 0.030198172008377946, 1, 1, 1)
_H = (
    (25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
     0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493),
    (-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
     20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372),
    (11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
     -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722),
)  # fmt: skip
_A = (
    (),
    (3.0,),
    (2.849394379747939, 0.45842242204463923),
    (-6.954028509809101, 2.489845061869568, -10.358996098473584),
    (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
    _B[:5],
    _B[:6],
    _B[:7],
    np.dot([1 / 2, 1 / 4, 1 / 8, 1 / 16], [_B, *_H]).tolist(),  # the interpolant in the middle
)
_C = (
    (),
    (-14.155112264123755,),
    (-17.97296035885952, -2.859693295451294),
    (147.12150275711716, -1.41221402718213, 71.68940251302358),
    (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
    (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471),
    (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623,
     -28.087943162872662),
    (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002,
     -54.66780262877968, -9.48861652309627),
    np.dot([-1, 0, -1 / 4, -1 / 4], [_B, *_H]).tolist(),  # minus its slope there
)  # fmt: skip


class Rosenbrock:
    order = 5

    def step(self, f: Callback, t: Scalar, end: Scalar, y: Tensor, rate: Tensor | None) -> Step:
        n, h = y.size, end - t
        solve, drift = linearised(f, t, y, _GAMMA * h)

        def stage(s: Stage) -> Tensor:
            c, shift, memory = s.coefficient(_NODES), s.combination(_A), s.combination(_C)
            slope = f(where(c.equals(1.0), end, t + c * h), vector(n, lambda i: y.flat(i) + shift(i)))
            if drift is not None:
                own, d = slope, s.coefficient(_D) * h
                slope = vector(n, lambda i: own.flat(i) + d * drift.flat(i))
            return solve(vector(n, lambda i: _GAMMA * (h * slope.flat(i) + memory(i))))

        k = stages(len(_NODES), n, [], stage, rolled=True)
        bends = tuple(vector(n, lambda i, row=row: weighted(row, k, i)) for row in _H)  # type: ignore[misc]
        return Step(y, vector(n, lambda i: y.flat(i) + weighted(_B, k, i)), bends, (k[7], k[8]))


RODAS = Rosenbrock()
