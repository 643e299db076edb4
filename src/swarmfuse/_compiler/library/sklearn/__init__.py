"""Fitted estimators of scikit-learn, and its error metrics. Each is named in full, so that only the user imports it."""

from . import composites, gaussian_process, linear, metrics, preprocessing, trees  # noqa: F401
