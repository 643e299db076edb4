"""The summaries of samples in `scipy.stats`."""

from typing import Any

import numpy as np

from ....dispatch.registry import fall_back, named_tuple, traced

_Pearson = named_tuple("PearsonRResult", "statistic pvalue")


@traced("scipy.stats.entropy", folds=False)
def _entropy(pk: Any, qk: Any = None) -> Any:
    from scipy.special import entr, rel_entr

    shares = pk / np.sum(pk, 0)
    return np.sum(entr(shares) if qk is None else rel_entr(shares, qk / np.sum(qk, 0)), 0)


@traced("scipy.stats.pearsonr", folds=False)
def _pearsonr(x: Any, y: Any) -> Any:
    from scipy.special import betainc

    r = np.corrcoef(x, y)[0, 1] if np.ndim(x) == np.ndim(y) == 1 else fall_back("a correlation of matrices")
    return _Pearson(r, betainc(len(x) / 2 - 1, 0.5, 1 - r * r))


@traced("scipy.stats.rankdata")
def _rankdata(a: Any) -> Any:
    a = np.ravel(a)
    ranks = np.sum(a < a[:, None], 1) + (np.sum(a == a[:, None], 1) + 1) / 2
    return np.where(np.any(np.isnan(a)), np.nan, ranks)


@traced("scipy.stats.zscore")
def _zscore(a: Any, axis: Any = 0, ddof: int = 0) -> Any:
    return (a - np.mean(a, axis, keepdims=True)) / np.std(a, axis, ddof=ddof, keepdims=True)


@traced("scipy.stats.skew")
def _skew(a: Any, axis: Any = 0) -> Any:
    return np.mean(_zscore(a, axis) ** 3, axis)


@traced("scipy.stats.kurtosis")
def _kurtosis(a: Any, axis: Any = 0, fisher: bool = True) -> Any:
    return np.mean(_zscore(a, axis) ** 4, axis) - 3 * fisher


@traced("scipy.stats.gmean")
def _gmean(a: Any, axis: Any = 0) -> Any:
    return np.exp(np.mean(np.log(a), axis))
