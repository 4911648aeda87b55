"""What a harmless verdict promises, checked on random projects by running their queries."""

import shutil

from tests.properties.cases import assert_both_verdicts_are_common, assert_no_faults, random_case, seeds
from tests.properties.judging import judge


def test_after_a_harmless_verdict_nobody_sees_a_further_canary_and_every_query_gives_the_same_rows(tmp_path):
    held, faults = [], []
    for seed in seeds(70):
        (folder := tmp_path / str(seed)).mkdir()
        judged = judge(random_case(seed), folder)
        held.append(judged.is_held)
        if fault := judged.leak or judged.changed_answer:
            faults.append((judged.case, fault))
        else:
            shutil.rmtree(folder)
    assert_no_faults(faults, len(held))
    assert_both_verdicts_are_common(held)
