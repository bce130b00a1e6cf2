import re

import pytest
from conftest import edited_checkout, python

from splicelib.notebook import verification


def test_verify_notices_each_change_of_behaviour_and_reproduce_refuses_its_results(tmp_path):
    there = edited_checkout(
        tmp_path,
        ("splicelib/crf/mean_field.py", "return Q.cpu()", "return 1 - Q.cpu()"),
        ("splicelib/metrics/scores.py", "2 * tp / (2 * tp + fp", "2 * tp / (2 * tp + 2 * fp"),
        ("splicelib/baselines/noi1.py", '"db8").dec_hi[::-1]', '"db8").dec_hi'),
        ("splicelib/markov/chain.py", "+ 0.5 - 2 * NOISE", "+ 0.4"),
        ("splicelib/sgn/network.py", "10.0, 0.01", "10.0, 0.02"),
        ("splicelib/baselines/mfcn.py", "EDGE = 9", "EDGE = 5"),
    )
    done = python("splicelib", "verify", **there)
    changed = dict(re.findall(r"CHANGED: (\w+)\. (.*)", done.stdout))
    assert done.returncode == 1 and changed.keys() - {"search"} == {
        "crf",
        "main_object",  # which ends in the CRF
        "metrics",
        "noi1",
        "markov",
        "sgn",
        "mfcn",
    }
    assert "markov_table4" in changed["markov"] and "sgn_table1" not in changed["markov"]
    done = python("splicelib", "reproduce", "--only", "sgn_table3", **there)
    assert (
        done.returncode == 1
        and "stale: crf" in done.stderr
        and not list(tmp_path.glob("build/figures/*"))
    )


def test_verify_ignores_a_comment_but_not_an_edited_table_or_a_swapped_figure(tmp_path):
    there = edited_checkout(
        tmp_path,
        ("splicelib/crf/mean_field.py", "# 2Q − 1", "# twice Q, less one"),
        ("figures/markov_table4.csv", "\nthreshold,,7", "\nthreshold,,8"),
    )
    (tmp_path / "figures/markov_fig5.png").write_bytes(
        (tmp_path / "figures/markov_fig6.png").read_bytes()
    )
    done = python("splicelib", "verify", **there)
    assert done.returncode == 1 and "CHANGED" not in done.stdout
    assert re.findall(r"DIFFERS: figures/(\S+)", done.stdout) == [
        "markov_fig5.png",
        "markov_table4.csv",
    ]


def test_fingerprints_hold_on_an_older_cpu(tmp_path):
    there = edited_checkout(
        tmp_path, ("splicelib/notebook/verification.py", "    yield from _items()\n", "")
    )
    done = python(  # below AVX2, oneDNN falls back to plain loops that take many minutes
        "splicelib", "verify", **there, ATEN_CPU_CAPABILITY="default", ONEDNN_MAX_CPU_ISA="AVX2"
    )
    assert done.returncode == 0 and re.search(r"(\d+) of \1 records match", done.stdout), (
        done.stdout
    )


@pytest.mark.longest
def test_the_committed_records_are_of_this_data_and_this_code(root, monkeypatch):
    monkeypatch.setattr(verification, "_items", list)
    lines = list(verification.verify(root))
    assert [line for line, well in lines if not well] == []
    for name in ("sgn-columbia", "mfcn-columbia", "fused-casia", "dct-columbia", "Markov, dwt1"):
        assert any(line.startswith(name) for line, _ in lines), name
