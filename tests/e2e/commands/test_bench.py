"""The arithmetic and the wording of `make bench`. Nothing here is timed, and no peer runs."""

import json

import pytest

from bench.declarations import RING, as_python, as_terraform, crypto_key
from bench.faults import describe, first_error
from bench.report import Measure, Rule, amount, ratio, table
from bench.rig import span_seconds
from bench.side import Ending


@pytest.mark.parametrize(
    ("target", "meets", "misses"),
    [
        ((Rule.TIMES_LESS, 25), 4, 4.01),
        ((Rule.WITHIN, 1.15), 115, 115.1),
        ((Rule.UNDER, 40), 39.9, 40),
        ((Rule.AT_MOST, 51), 51, 52),
    ],
)
def test_a_verdict_turns_at_its_limit(target, meets, misses):
    rows = [Measure("m", "", value, target, ("peer", 100)) for value in (meets, misses)]
    assert [row.cells()[-1] for row in rows] == ["met", "MISSED"]


def test_a_ratio_target_has_no_verdict_without_the_other_figure():
    with pytest.raises(ValueError, match="needs a figure"):
        Measure("m", "s", 1.0, (Rule.WITHIN, 1.15)).cells()


@pytest.mark.parametrize(
    ("value", "other", "text"),
    [
        (4.001, 100, "24.9 times less"),
        (51, 102, "2.0 times less"),
        (115.01, 100, "1.16 times"),
        (110, 100, "1.10 times"),
        (71, 100, "0.71 times"),
    ],
)
def test_a_ratio_is_rounded_against_steady(value, other, text):
    assert ratio(value, other) == text


def test_amounts_keep_counts_whole():
    figures = [amount(1201, ""), amount(3.456, "ms"), amount(13.31, "MB"), amount(1329.9, "MB")]
    assert figures == ["1,201", "3.46 ms", "13.3 MB", "1,330 MB"]


def test_a_table_is_markdown_whatever_its_cells_hold():
    rows = [
        Measure("Memory", "MiB", 6.0, (Rule.TIMES_LESS, 15), ("google", 120.0)),
        Measure("a | b\nc", "MiB", 41.0, (Rule.UNDER, 40)),
        Measure("No target", "", 3),
    ]
    assert table(rows).splitlines() == [
        "| Measure | steady | Against | Ratio | Target | Verdict |",
        "|---|---|---|---|---|---|",
        "| Memory | 6.00 MiB | google: 120 MiB | 20.0 times less | 15 times less | met |",
        r"| a \| b c | 41.0 MiB |  |  | under 40 MiB | MISSED |",
        "| No target | 3 |  |  |  |  |",
    ]


def test_a_span_reads_the_simulators_times():
    times = ["2030-01-01T23:59:59.750000001Z", "2030-01-02T00:00:00.5Z", "2030-01-02T00:00:01Z"]
    assert span_seconds([{"time": time} for time in times]) == 1.25


def test_an_outcome_says_what_was_seen():
    assert (
        describe(Ending(True, 5, "error: of no weight"), 2.44, "1 live key", 1)
        == "Succeeds in 2.4 s: 1 live key; 1 resource in state."
    )
    assert (
        describe(Ending(False, 15, "Plan\n\nError: no `key`\nError: more"), 9.6, "2 live keys", 0)
        == "**Fails** in 9.6 s: 2 live keys; no resource in state. `no 'key'`"
    )


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("Diagnostics:\n    error: update failed\n    error: it is taken", "it is taken"),
        (
            'Error: Post "http://127.0.0.1:4100/v1/projects/p/keyRings/r/cryptoKeys?alt=json": EOF',
            'Post "…/cryptoKeys": EOF',
        ),
        (
            "Error: creating: operation error IAM: CreateRole, RequestID: 1-a, api error Taken: x",
            "creating: Taken: x",
        ),
        ("    error: 1 error occurred:\n    \t* it is mistyped\n", "it is mistyped"),
        ("error: i-27fef25df452174b3 (Invalid, request ID b6-b9)", "i-… (Invalid)"),
        ("x" * 300, "x" * 200 + "…"),
    ],
)
def test_an_error_loses_what_differs_between_runs(output, error):
    assert first_error(output) == error


def test_both_engines_get_the_same_resources():
    resources = [RING, crypto_key("key", purpose="it's ${text}")]
    assert as_python(resources).splitlines()[1:] == [
        "ring = pulumi_steady.gcp.kms.KeyRing('ring', name='ring', location='global')",
        "key = pulumi_steady.gcp.kms.CryptoKey('key', name='key', key_ring=ring.id, "
        'purpose="it\'s ${text}")',
    ]
    ring = "${google_kms_key_ring.ring.id}"
    assert json.loads(as_terraform(resources))["resource"] == {
        "google_kms_key_ring": {"ring": {"name": "ring", "location": "global"}},
        "google_kms_crypto_key": {
            "key": {"name": "key", "key_ring": ring, "purpose": "it's $${text}"}
        },
    }
