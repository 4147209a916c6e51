"""Logistic regression, with coefficients in the form that `arrays.predict_probability` takes."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from puppet_pose.arrays import Flags, Floats


def fit_logistic_regression(features: Floats, labels: Flags) -> Floats:
    """Return the weight of each column of `features`, followed by the intercept."""
    classifier = LogisticRegression(max_iter=1000).fit(features, labels)
    return np.append(classifier.coef_[0], classifier.intercept_)
