import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import jaxdx
from jaxdx.sklearn import FaultClassifier, VMDTransformer


def tones(n, count=64, seed=0):
    rng, labels = np.random.default_rng(seed), np.array(["low", "high"] * (count // 2))
    phase = np.where(labels == "low", 0.3, 1.5)[:, None] * np.arange(n) + rng.uniform(0, 6, (count, 1))
    return np.sin(phase) + 0.3 * rng.normal(size=phase.shape), labels


def test_a_search_over_a_pipeline_learns_and_survives_pickling():
    pipeline = make_pipeline(VMDTransformer(num_modes=2), FaultClassifier("cnn", epochs=60))
    search = GridSearchCV(pipeline, {"vmdtransformer__alpha": [100, 1000]}, cv=2, refit=False).fit(*tones(64))
    assert search.best_score_ > 0.9
    X, y = tones(64, seed=1)
    fitted = pickle.loads(pickle.dumps(clone(pipeline).fit(*tones(64, 32))))
    assert fitted.score(X, y) > 0.9
    assert fitted.predict_proba(X).sum(1) == pytest.approx(1, abs=1e-5)


@pytest.mark.long
def test_the_default_method_adapts_and_judges_each_window_alone():
    (X, y), (new, truth) = tones(2048, 16), tones(2048, 16, seed=1)
    classifier = FaultClassifier("default", fs=4000, rpm=1500, target_rpm=1200, epochs=30).fit(
        X, y, X_target=new
    )
    assert "conditional" in classifier.history_[-1]
    assert classifier.score(new, truth) == 1
    assert classifier.predict_proba(new[:1]) == pytest.approx(classifier.predict_proba(new)[:1], abs=1e-5)
    with pytest.raises(ValueError, match="features"):
        classifier.predict(new[:, :1024])
    with pytest.raises(NotFittedError):
        clone(classifier).predict(new)


def test_the_transformer_gives_vmds_modes_as_channels_or_as_a_table():
    X, y = tones(64)
    modes = VMDTransformer(2).fit_transform(X.reshape(32, 2, 64))
    np.testing.assert_allclose(modes.reshape(64, 2, 64), jaxdx.vmd(X, 2).modes, atol=1e-3)
    assert make_pipeline(VMDTransformer(2, flatten=True), LogisticRegression()).fit(X, y).n_features_in_ == 64
