import joblib

from switchfl.support.cores import thread_count


def test_the_default_heeds_slurm_and_the_limits_that_joblib_knows(monkeypatch):
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    assert thread_count(None, 10**6) == joblib.cpu_count()
    for variable in ("SLURM_CPUS_PER_TASK", "LOKY_MAX_CPU_COUNT"):
        with monkeypatch.context() as limited:
            limited.setenv(variable, "1")
            assert (thread_count(None, 100), thread_count(3, 100)) == (1, 3)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "100000")
    assert thread_count(None, 10**6) == joblib.cpu_count()
