import numpy as np
import pytest
from scipy import stats

from recarena import Ratio
from recarena.evaluation.metrics import MetricInfo
from recarena.evaluation.statistics import Sample, compare_all, holm, paired_p_values

ROUNDS = 1500


def simulated(rng, users, seed_sd, n_seeds=3, shift=0.0):
    """A model whose true mean is `shift`: shared and own effects of users, effects of seeds, and noise."""
    own = 0.1 * rng.normal(size=len(users))
    return Sample(
        shift
        + users
        + own
        + rng.normal(0, seed_sd, (n_seeds, 1))
        + rng.normal(0, 0.2, (n_seeds, len(users)))
    )


@pytest.mark.parametrize(("seed_sd", "n_seeds"), [(0, 1), (0, 3), (0.02, 3), (0.2, 3), (0.03, 10)])
def test_intervals_cover_the_true_mean(seed_sd, n_seeds):
    rng = np.random.default_rng(0)
    estimates = [
        simulated(rng, rng.normal(0, 0.3, 200), seed_sd, n_seeds).estimate() for _ in range(ROUNDS)
    ]
    assert 0.93 <= np.mean([estimate.low <= 0 <= estimate.high for estimate in estimates]) <= 0.985


def test_intervals_of_rmse_cover_when_users_differ_in_size_and_error():
    rng, covered = np.random.default_rng(0), []
    for _ in range(ROUNDS):
        counts, variances = rng.integers(1, 30, 400), rng.uniform(0.5, 1.5, 400)
        estimate = Sample.of(
            MetricInfo(is_root=True), [Ratio(variances * rng.chisquare(counts), counts)]
        ).estimate()
        covered.append(estimate.low <= 1 <= estimate.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("seed_sd", [0, 0.01, 0.03, 0.2])
def test_two_equal_models_are_called_different_about_5_percent_of_the_time(seed_sd):
    rng, called = np.random.default_rng(1), []
    for _ in range(ROUNDS):
        users = rng.normal(0, 0.3, 200)
        called.append(compare_all([simulated(rng, users, seed_sd) for _ in range(2)])[0, 1] < 0.05)
    assert 0.025 <= np.mean(called) <= 0.08


def test_the_best_of_many_equal_models_is_seldom_told_from_any():
    rng, called = np.random.default_rng(2), []
    for _ in range(400):
        users = rng.normal(0, 0.3, 200)
        called.append((compare_all([simulated(rng, users, 0) for _ in range(8)]) < 0.05).any())
    assert np.mean(called) <= 0.06


def test_with_one_seed_the_interval_and_the_test_are_scipys():
    rng = np.random.default_rng(3)
    users = rng.normal(size=50)
    a, b = simulated(rng, users, 0, 1), simulated(rng, users, 0, 1, shift=0.1)
    assert paired_p_values([a, b])[0, 1] == pytest.approx(
        stats.ttest_rel(a.by_user, b.by_user).pvalue
    )
    assert (a.estimate().low, a.estimate().high) == pytest.approx(
        stats.ttest_1samp(a.by_user, 0).confidence_interval()
    )
    assert paired_p_values([a, a])[0, 1] == 1


def test_holm_on_a_hand_worked_case():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
