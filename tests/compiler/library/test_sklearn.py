"""Fitted estimators and metrics of scikit-learn, against their own results."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import (
    compose,
    cross_decomposition,
    decomposition,
    ensemble,
    gaussian_process,
    impute,
    isotonic,
    kernel_ridge,
    linear_model,
    metrics,
    model_selection,
    multioutput,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_selection import VarianceThreshold
from sklearn.gaussian_process import kernels
from sklearn.kernel_approximation import RBFSampler
from sklearn.pipeline import make_pipeline, make_union

import swarmfuse as sf
from swarmfuse._compiler import Signature, translate
from tests.backends.cuda.test_nvrtc import compiles, nvrtc  # noqa: F401 (a fixture)
from tests.compiler.harness import agree, team_on, uniform
from tests.probe import evaluate
from tests.registry import Call

X = uniform(3, count=60)
Y = np.exp(np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 3)
PAIRS = np.column_stack([Y, X[:, 0] ** 2])
TABLE = pd.DataFrame(X, columns=["a", "b", "c"])
POINTS = uniform(3, -2.5, 2.5, 16)
BOX = [(-2, 2)] * 3


def fitted(model, x=X, y=Y):
    with warnings.catch_warnings(action="ignore"):
        return model.fit(x, y)


def predictor(model, x=X, y=Y, **options):
    fitted(model, x, y)
    return lambda point: model.predict([point], **options)


def test_linear_models_and_transformers():
    scaled_target = compose.TransformedTargetRegressor(linear_model.Ridge(), transformer=preprocessing.MinMaxScaler())
    functions = [
        predictor(linear_model.LinearRegression(), y=PAIRS),
        predictor(linear_model.SGDRegressor(random_state=0)),
        predictor(linear_model.PoissonRegressor()),
        predictor(cross_decomposition.PLSRegression()),
        predictor(make_pipeline(preprocessing.StandardScaler(), preprocessing.PolynomialFeatures(3), svm.LinearSVR())),
        predictor(make_pipeline(preprocessing.MinMaxScaler(clip=True), "passthrough", linear_model.Lasso(0.01))),
        predictor(make_pipeline(preprocessing.RobustScaler(), decomposition.PCA(2, whiten=True), linear_model.Ridge())),
        predictor(make_pipeline(preprocessing.FunctionTransformer(np.tanh), linear_model.BayesianRidge())),
        predictor(make_pipeline(preprocessing.PolynomialFeatures((2, 2), interaction_only=True), scaled_target)),
        predictor(compose.TransformedTargetRegressor(linear_model.Ridge(), func=np.log, inverse_func=np.exp)),
        predictor(model_selection.GridSearchCV(linear_model.Ridge(), {"alpha": [0.1, 10]}, cv=2)),
        predictor(multioutput.MultiOutputRegressor(linear_model.HuberRegressor()), y=PAIRS),
        predictor(ensemble.VotingRegressor([("a", linear_model.Ridge()), ("b", svm.SVR())], weights=[1, 3])),
    ]
    agree(functions, POINTS)


def test_kernel_machines_and_perceptrons():
    functions = [
        *(predictor(svm.SVR(kernel=kernel, coef0=0.5)) for kernel in ("rbf", "linear", "poly", "sigmoid")),
        predictor(svm.SVR(epsilon=100)),
        predictor(kernel_ridge.KernelRidge(kernel="laplacian"), y=PAIRS),
        *(
            predictor(
                neural_network.MLPRegressor(hidden_layer_sizes=(7, 5), activation=name, max_iter=5, random_state=0)
            )
            for name in ("relu", "tanh", "logistic")
        ),
    ]
    agree(functions, POINTS)


def test_further_regressors_and_transformers():
    ridge, power = linear_model.Ridge, preprocessing.PowerTransformer
    union = make_union(decomposition.TruncatedSVD(2), preprocessing.Normalizer("l1"), RBFSampler(n_components=3))
    monotone = fitted(isotonic.IsotonicRegression(), X[:, 0])
    functions = [
        predictor(neighbors.KNeighborsRegressor(3, weights="distance"), X[:12], PAIRS[:12]),
        predictor(ensemble.AdaBoostRegressor(ridge(), n_estimators=4, random_state=0)),
        predictor(ensemble.BaggingRegressor(ridge(), 3, max_features=2, random_state=0)),
        predictor(ensemble.StackingRegressor([("a", ridge()), ("b", linear_model.RANSACRegressor())], cv=2)),
        predictor(multioutput.RegressorChain(ridge(), order=[1, 0]), y=PAIRS),
        predictor(linear_model.BayesianRidge(), X + 1, return_std=True),
        predictor(linear_model.ARDRegression(), X + 1, return_std=True),
        predictor(make_pipeline(impute.SimpleImputer(), power(), union, VarianceThreshold(0.1), ridge())),
        predictor(compose.TransformedTargetRegressor(ridge(), transformer=power("box-cox"))),
        predictor(ensemble.GradientBoostingRegressor(init=ridge(), n_estimators=2, max_depth=1)),
        monotone.predict,
        lambda x: tuple([metrics.mean_tweedie_deviance(Y, np.exp(X @ x / 4), power=p) for p in (0, 1, 1.5, 2)]),
    ]
    agree(functions, POINTS, rtol=1e-7)


def test_another_function_under_the_same_name_is_noticed():
    """All metrics are wrappers with the same code, and both methods have the same owner."""

    def loss(x):
        return metric(Y, X @ x) + method([x])[0, 0]

    scaler, sources = fitted(preprocessing.StandardScaler()), set()
    for metric in (metrics.mean_squared_error, metrics.mean_absolute_error):  # noqa: B007
        for method in (scaler.transform, scaler.inverse_transform):  # noqa: B007
            sources.add(translate(loss, (), Signature(3, True)).source)
    assert len(sources) == 4


def test_gaussian_processes():
    def process(kernel, y=Y, **options):
        model = gaussian_process.GaussianProcessRegressor(kernel, alpha=1e-3, optimizer=None, normalize_y=True)
        return predictor(model, y=y, **options)

    functions = [
        process(2 * kernels.RBF([1, 2, 0.5]) + kernels.WhiteKernel(0.1), return_std=True),
        process(kernels.DotProduct() ** 2 * kernels.RationalQuadratic(alpha=2), PAIRS, return_std=True),
        process(kernels.ExpSineSquared(2, 90)),
        *(process(kernels.Matern(1.5, nu=nu)) for nu in (0.5, 1.5, 2.5, 2, np.inf)),
    ]
    agree(functions, POINTS, rtol=1e-7)


def test_trees(device):
    gaps = np.where(np.abs(X) < 0.2, np.nan, X)
    forest = fitted(ensemble.RandomForestRegressor(8, random_state=0), gaps)
    functions = [
        lambda x: forest.predict(np.array([x, -x])),
        predictor(tree.DecisionTreeRegressor(), y=PAIRS),
        predictor(ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=5, min_samples_leaf=3), gaps),
    ]
    functions = functions if device == "cpu" else functions[1:2]
    agree(functions, np.vstack([POINTS, gaps[:16]]), device=device, team=team_on(device))


def test_a_forest_builds_for_cuda(nvrtc):  # noqa: F811
    call = Call(sf.minimize, (predictor(ensemble.RandomForestRegressor(9, random_state=0)), BOX), {"method": "pso"})
    assert compiles(nvrtc, call)


def test_a_tree_rounds_its_input_to_float32():
    model = fitted(ensemble.GradientBoostingRegressor(n_estimators=4, random_state=0))
    points = []
    for (member,) in model.estimators_:
        edge = np.float32(member.tree_.threshold[0])
        for side in (-np.inf, np.inf):
            tie = (float(edge) + float(np.nextafter(edge, np.float32(side)))) / 2
            near = (member.tree_.threshold[0], edge, tie, np.nextafter(tie, -np.inf), np.nextafter(tie, np.inf))
            points += [np.full(3, value, float) for value in near]
    points = np.array(points)
    agree(lambda x: model.predict([x]), points, rtol=1e-13)
    single = Signature(3, False)
    got = evaluate(translate(lambda x: model.predict([x]), (), single), single, points.astype(np.float32))
    np.testing.assert_allclose(got[:, 0], model.predict(points), rtol=1e-5)


def test_the_kernel_does_not_grow_with_the_forest():
    def lines(count):
        return sf.explain(predictor(ensemble.ExtraTreesRegressor(count, random_state=0)), BOX).source.count("\n")

    assert lines(20) == lines(60) < 150


@pytest.mark.parametrize("model", [ensemble.RandomForestRegressor(3), make_pipeline(linear_model.Ridge())], ids=str)
def test_a_refit_is_noticed(model):
    function = predictor(model)
    before = translate(function, (), Signature(3, True))
    assert translate(function, (), Signature(3, True)) is before
    model.fit(X, -Y)
    agree(function, POINTS)
    assert translate(function, (), Signature(3, True)) is not before


def test_tables():
    by_name = compose.make_column_transformer((preprocessing.StandardScaler(), ["c", "a"]), remainder="passthrough")
    model, plain = fitted(make_pipeline(by_name, svm.SVR()), TABLE), fitted(linear_model.Ridge(), TABLE)
    functions = [
        lambda x: model.predict(pd.DataFrame([x], columns=TABLE.columns)),
        lambda x: plain.predict(pd.DataFrame([{"a": x[0], "b": 1.0, "c": x[2]}])),
        lambda x: plain.predict(pd.DataFrame({"a": [x[0]], "b": [x[1]], "c": [0.5]})),
        lambda x: x[0] * plain.score(TABLE, Y * x[1]),
    ]
    assert not agree(functions, POINTS).flags
    assert not sf.explain(lambda x: plain.predict(pd.DataFrame([x], columns=["b", "a", "c"])), BOX).compiled
    (flag,) = translate(lambda x: plain.predict([x]), (), Signature(3, True)).flags
    assert "feature names" in flag.message


def test_metrics():
    def of(name, **options):
        metric = getattr(metrics, name)
        return lambda x: metric(PAIRS, X[:, :2] * x[:2] / 4 + x[2], **options)

    weighted = "mean_squared_error root_mean_squared_error mean_absolute_error mean_absolute_percentage_error r2_score"
    functions = [
        *(of(name, sample_weight=Y, multioutput=[1, 3]) for name in weighted.split()),
        of("median_absolute_error", multioutput="raw_values"),
        of("mean_pinball_loss", alpha=0.9),
        of("explained_variance_score", multioutput="variance_weighted"),
        lambda x: (metrics.max_error(Y, X @ x), metrics.r2_score([1, 1, 1], x.round())),
    ]
    agree(functions, POINTS)
    agree(of("mean_squared_log_error"), POINTS)


class Shifted(linear_model.Ridge):
    def _decision_function(self, X):
        return super()._decision_function(X) + 1


@pytest.mark.parametrize(
    ("model", "options", "why"),
    [
        (Shifted(), {}, "subclass"),
        (neighbors.RadiusNeighborsRegressor(), {}, "RadiusNeighborsRegressor.predict"),
        (svm.SVR(kernel=lambda a, b: a @ b.T), {}, "kernel of your own"),
        (gaussian_process.GaussianProcessRegressor(), {"return_cov": True}, "return_cov"),
        (make_pipeline(preprocessing.StandardScaler(copy=False), svm.SVR()), {}, "copy=False"),
        (make_pipeline(preprocessing.StandardScaler(), svm.SVR()).set_output(transform="pandas"), {}, "tables"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_supported_is_declined(model, options, why):
    assert why in sf.explain(predictor(model, X.copy(), **options), BOX).reason
