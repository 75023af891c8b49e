import pytest


@pytest.fixture(autouse=True)
def measuring(application, monkeypatch):
    """Labelling is not followed by measuring, but in the files that replace this fixture."""
    monkeypatch.setattr("VertebraLabelerLib.Measuring.installedTorch", lambda: None)


@pytest.fixture
def labelWith(user, monkeypatch):
    """Clicks Label vertebrae, and answers for the worker with evidence that is already known."""

    def label(evidence):
        jobs = []
        with monkeypatch.context() as patch:
            patch.setattr(user.worker, "submit", lambda *job: jobs.append(job[-1]))
            user.click("label")
        jobs[0].result(evidence.to_json())
        user.settle()

    return label


@pytest.fixture
def labelled(user, volume, labelWith, sample_labelling):
    """The points of the sample, just labelled."""
    from host.user import points

    labelWith(sample_labelling.evidence)
    for view in user.application.views.values():
        view.fit()
    return points()
