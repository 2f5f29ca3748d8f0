"""A sample of scikit-learn's estimators, metrics and tools that support the array API standard."""

import numpy as np
from sklearn import calibration, linear_model, metrics, model_selection, preprocessing, set_config
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_array_api_input

from tests.ecosystem.clients.comparing import main

_random = np.random.default_rng(0)
_labels = np.arange(60) % 3
_features = _random.normal(size=(60, 5)) * [1, 2, 3, 4, 5] + 2 * _labels[:, None]
DATA = {
    "X": _features,
    "label": _labels,
    "guess": np.where(_random.random(60) < 0.7, _labels, 1),
    "y": _features @ [1, -2, 0, 0.5, 3] + _random.normal(size=60),
    "weight": _random.random(60) + 0.1,
    "chance": _random.random(60),
}
_TRANSFORMERS = [
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler(),
    preprocessing.MaxAbsScaler(),
    preprocessing.Normalizer(),
    preprocessing.Binarizer(),
    preprocessing.PolynomialFeatures(),
    PCA(3, svd_solver="full"),
    PCA(3, svd_solver="covariance_eigh", whiten=True),
    PCA(3, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0),
    Nystroem(n_components=8, gamma=0.01, random_state=0),
]
_CLASSIFIERS = [
    LinearDiscriminantAnalysis(),
    GaussianNB(),
    linear_model.LogisticRegression(C=0.01, tol=1e-9),
    calibration.CalibratedClassifierCV(LinearDiscriminantAnalysis(), method="temperature", cv=2),
]
_OF_LABELS = "accuracy_score balanced_accuracy_score cohen_kappa_score confusion_matrix hamming_loss"
_OF_NUMBERS = "r2_score mean_absolute_error mean_squared_error explained_variance_score median_absolute_error"
_OF_CHANCES = "log_loss brier_score_loss roc_curve precision_recall_curve"
_OF_PAIRS = "euclidean_distances cosine_similarity rbf_kernel polynomial_kernel manhattan_distances"


def _ridge():
    return linear_model.Ridge(solver="svd")


def _own_check(d):
    """scikit-learn's test that an estimator's attributes and results stay in the namespace."""
    check_array_api_input("PCA", PCA(3, svd_solver="full"), d.xp.__name__, None, "float64", check_values=True)
    return []


CALLS = {
    **{repr(each): lambda d, each=each: each.fit_transform(d.X) for each in _TRANSFORMERS},
    **{
        type(each).__name__: lambda d, each=each: [
            each.fit(d.X, d.label).predict(d.X),
            each.predict_proba(d.X),
        ]
        for each in _CLASSIFIERS
    },
    "Ridge": lambda d: [(fit := _ridge().fit(d.X, d.y, d.weight)).coef_, fit.score(d.X, d.y)],
    "RidgeCV": lambda d: linear_model.RidgeCV().fit(d.X, d.y).predict(d.X),
    "RidgeClassifier": lambda d: linear_model.RidgeClassifier(solver="svd").fit(d.X, d.label).predict(d.X),
    "GaussianMixture": lambda d: GaussianMixture(2, init_params="random", random_state=0).fit(d.X).means_,
    "labels": lambda d: [preprocessing.LabelEncoder().fit_transform(3 * d.guess)],
    "pipeline": lambda d: make_pipeline(preprocessing.StandardScaler(), _ridge()).fit(d.X, d.y).predict(d.X),
    "splitting": lambda d: model_selection.train_test_split(d.X, d.y, stratify=d.label, random_state=0),
    "cross validation": lambda d: model_selection.cross_val_predict(_ridge(), d.X, d.y, cv=3),
    "search": lambda d: (
        model_selection.GridSearchCV(_ridge(), {"alpha": [1, 99]}, cv=2).fit(d.X, d.y).best_score_
    ),
    "metrics of labels": lambda d: [
        *[getattr(metrics, name)(d.label, d.guess, sample_weight=d.weight) for name in _OF_LABELS.split()],
        metrics.precision_recall_fscore_support(d.label, d.guess),
    ],
    "metrics of numbers": lambda d: [getattr(metrics, name)(d.y, d.X[:, 4]) for name in _OF_NUMBERS.split()],
    "metrics of chances": lambda d: [
        getattr(metrics, name)(d.label % 2, d.chance) for name in _OF_CHANCES.split()
    ],
    "metrics of pairs": lambda d: [getattr(pairwise, name)(d.X, d.X[:7] + 1) for name in _OF_PAIRS.split()],
    "its own check": _own_check,
}

if __name__ == "__main__":
    set_config(array_api_dispatch=True)
    main(CALLS, DATA)
