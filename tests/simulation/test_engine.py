import joblib
import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from distributed import Client, LocalCluster
from scipy import stats

import subspace_regions as sr

SETTING = {"m1": 8, "m2": 6, "singular_values": [4, 2], "sigma": 0.5, "n": 90}


@pytest.mark.parametrize(
    "setting",
    [
        {"m1": 8, "m2": 8, "singular_values": [4, 2], "sigma": 0.1, "n": 100},
        {"m1": 5, "m2": 14, "singular_values": [3], "sigma": 0.5, "n": 60},
        {"m1": 9, "m2": 7, "singular_values": [1.5, 1], "sigma": 1.2, "n": 120},
    ],
    ids=["square", "rectangular", "weak"],
)
def test_the_fast_and_plain_engines_agree_in_law(setting):
    fast = sr.simulate(**setting, replications=2000, engine="fast", seed=1)
    plain = sr.simulate(**setting, replications=2000, engine="plain", seed=2)
    for column in ("loss", "pilot_error", "statistic"):
        # An undefined statistic is an outcome too.
        pvalue = stats.ks_2samp(fast[column].fillna(-99), plain[column].fillna(-99)).pvalue
        print(column, round(pvalue, 3))
        assert pvalue > 1e-3


def test_results_depend_on_neither_workers_nor_length():
    short = sr.simulate(**SETTING, replications=7)
    long = sr.simulate(**SETTING, replications=30, n_jobs=2)
    pd.testing.assert_frame_equal(short, long.head(7), check_exact=True)
    assert not np.any(short.loss == sr.simulate(**SETTING, replications=7, seed=1).loss)


def test_a_dask_cluster_gives_the_same_table():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        remote = sr.simulate(**SETTING, replications=16, n_jobs=-1)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) > 0
    pd.testing.assert_frame_equal(remote, sr.simulate(**SETTING, replications=16))


def test_each_replication_has_one_thread():
    def threads(_):
        return {"most": max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())}

    assert sr.replicate(threads, 4, n_jobs=2).most.max() == 1


def test_failures_stay_in_the_table_and_count_as_misses():
    def experiment(rng):
        if rng.random() < 0.3:
            raise np.linalg.LinAlgError("no luck")
        return {"covered": True}

    with pytest.warns(sr.ReplicationWarning, match="no luck"):
        table = sr.replicate(experiment, 40)
    assert len(table) == 40 and set(table.status) == {"ok", "failed"}
    assert table.covered.tolist() == (table.status == "ok").tolist()


def test_the_details_add_up():
    row = sr.simulate(**SETTING | {"n": 10**5}, replications=1, details=True).iloc[0]
    assert row.linear == pytest.approx(2 * (row.linear_1 + row.linear_2 + 2 * row.linear_cross))
    assert row.linear == pytest.approx(row.loss, rel=0.01)


@pytest.mark.parametrize(
    "bad",
    [
        {"sigma": 0},
        {"n": 5},
        {"level": 95},
        {"singular_values": [1] * 7},
        {"n_jobs": 0},
        {"seed": -1},
    ],
)
def test_bad_settings_stop_before_any_replication(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sr.simulate(**SETTING | bad, replications=5)
