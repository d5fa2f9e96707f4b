import threading
import warnings

import pytest

from clustergauge._base.warning_capture import capturing_warnings


def test_each_thread_captures_only_its_own_warnings_and_others_are_shown():
    started, done, captured = threading.Barrier(3), threading.Barrier(3), {}

    def fit(name):
        with capturing_warnings() as captured[name]:
            started.wait()
            for _ in range(2):
                warnings.warn(name, RuntimeWarning, stacklevel=1)
            done.wait()

    threads = [threading.Thread(target=fit, args=(name,)) for name in "ab"]
    with pytest.warns(UserWarning) as shown:
        before = list(warnings.filters), warnings.showwarning
        for thread in threads:
            thread.start()
        started.wait()
        warnings.warn("the user's own", stacklevel=1)
        done.wait()
        for thread in threads:
            thread.join()
        assert (warnings.filters, warnings.showwarning) == before
    assert captured == {name: [(name, RuntimeWarning)] for name in "ab"}
    assert [str(each.message) for each in shown] == ["the user's own"]
