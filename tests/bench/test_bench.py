import json
from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])


def test_the_check_fails_on_a_loss_of_over_three_percent(tmp_path):
    from bench.cases import YARDSTICK
    from bench.speed import against_baseline

    baseline = tmp_path / "baseline.json"
    baseline.write_text('{"format": 1, "beats": {}}')

    def errors(beats, rewrite=False):
        options = {"rewrite": rewrite, "baseline": baseline, "beats": lambda case: beats}
        return " ".join(against_baseline(YARDSTICK[:1], **options).errors.values())

    assert "not in baseline.json" in errors(1000)
    assert not errors(1000, rewrite=True)
    assert not errors(500) and not errors(1030)
    assert "3.1% over" in errors(1031)


def test_every_case_has_a_reference_and_a_baseline():
    from bench import c_versions, cases, speed

    every = cases.YARDSTICK + cases.VARIANTS
    assert {c.problem_name for c in every} == set(
        json.loads(c_versions.FIGURES.read_text())["cases"]
    )
    assert set(map(str, every + cases.FIELD)) == set(
        json.loads(speed.BASELINE.read_text())["beats"]
    )


def test_a_failure_leaves_no_mean_and_shows_in_the_chart():
    from bench.chart import bar_chart
    from bench.results import Figure, Table

    table = Table("<a> & b", ("ours", "theirs"))
    table.add("fast", Figure(1, 2))
    table.fail("slow", "wrong result")
    table.aim_at_mean(1.35)
    texts = list(ElementTree.fromstring(bar_chart([table])).itertext())
    assert not table.goals and {"<a> & b", "0.50", "failed"} <= set(texts)


def test_library_calls_are_seen_and_local_ones_are_not():
    from bench.compiling import called_functions

    assert called_functions("f:\n\tcall\texpf\n\ttail\tmalloc@plt\n\tcall\tf\n") == {
        "expf",
        "malloc",
    }


def test_each_long_kernel_is_measured_against_one_and_a_half_times_linear():
    from bench.unrolling import growth

    (table,) = growth(short=1, long=2)
    assert list(table.figures) == ["masked_copies", "recurrence", "filter_taps", "branches"]
    assert [goal.limit for goal in table.goals] == [3]
