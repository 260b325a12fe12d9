import numpy as np
import pytest
from scipy import stats

from recarena import Ratio
from recarena.evaluation.metrics import MetricInfo
from recarena.evaluation.statistics import Sample, compare_all, holm, paired_p_values

ROUNDS = 1500


def simulated(rng, users, seed_sd, n_seeds=3, shift=0.0):
    """A model whose true mean is `shift`. `users` holds the effects that all models share."""
    own_effects = 0.1 * rng.normal(size=len(users))
    seed_effects = rng.normal(0, seed_sd, (n_seeds, 1))
    noise = rng.normal(0, 0.2, (n_seeds, len(users)))
    return Sample(shift + users + own_effects + seed_effects + noise)


def equal_models(rng, n_models, seed_sd):
    users = rng.normal(0, 0.3, 200)
    return [simulated(rng, users, seed_sd) for _ in range(n_models)]


@pytest.mark.parametrize(("seed_sd", "n_seeds"), [(0, 1), (0, 3), (0.02, 3), (0.2, 3), (0.03, 10)])
def test_intervals_cover_the_true_mean(seed_sd, n_seeds):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(ROUNDS):
        users = rng.normal(0, 0.3, 200)
        estimate = simulated(rng, users, seed_sd, n_seeds).estimate()
        covered.append(estimate.low <= 0 <= estimate.high)
    assert 0.93 <= np.mean(covered) <= 0.985


def test_intervals_of_rmse_cover_when_users_differ_in_size_and_error():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(ROUNDS):
        counts = rng.integers(1, 30, 400)
        variances = rng.uniform(0.5, 1.5, 400)
        squared_errors = Ratio(variances * rng.chisquare(counts), counts)
        estimate = Sample.of(MetricInfo(is_root=True), [squared_errors]).estimate()
        covered.append(estimate.low <= 1 <= estimate.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("seed_sd", [0, 0.01, 0.03, 0.2])
def test_two_equal_models_are_called_different_about_5_percent_of_the_time(seed_sd):
    rng = np.random.default_rng(1)
    p_values = np.array([compare_all(equal_models(rng, 2, seed_sd))[0, 1] for _ in range(ROUNDS)])
    assert 0.025 <= np.mean(p_values < 0.05) <= 0.08


def test_the_best_of_many_equal_models_is_seldom_told_from_any():
    rng = np.random.default_rng(2)
    least_p_values = np.array([compare_all(equal_models(rng, 8, 0)).min() for _ in range(400)])
    assert np.mean(least_p_values < 0.05) <= 0.06


def test_with_one_seed_the_interval_and_the_test_are_scipys():
    rng = np.random.default_rng(3)
    users = rng.normal(size=50)
    a = simulated(rng, users, seed_sd=0, n_seeds=1)
    b = simulated(rng, users, seed_sd=0, n_seeds=1, shift=0.1)

    p_value = stats.ttest_rel(a.by_user, b.by_user).pvalue
    assert paired_p_values([a, b])[0, 1] == pytest.approx(p_value)
    assert paired_p_values([a, a])[0, 1] == 1
    interval = stats.ttest_1samp(a.by_user, 0).confidence_interval()
    assert a.estimate().low == pytest.approx(interval.low)
    assert a.estimate().high == pytest.approx(interval.high)


def test_holm_on_a_hand_worked_case():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
