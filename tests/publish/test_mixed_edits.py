"""A person's commit that changes a generated file's record may be a run of `generate`, a hand edit, or both."""

import re

import pytest

import lookgen
from tests.support.forges import on_any_one
from tests.support.job import ORDERS

NAME = "ALTER TABLE orders ADD first_name TEXT; ALTER TABLE orders ADD tax INT"
LATER = "ALTER TABLE orders ADD last_name TEXT"


def generated_by_hand(job, project, statement):
    job.begin_merged()
    project.write(ORDERS, job.repository.read(ORDERS) + "\n")
    job.duck.run(statement)
    lookgen.generate(project=project.root, warehouse=job.duck.warehouse, include="orders")
    return project.files()[ORDERS].decode()


@on_any_one
@pytest.mark.parametrize(
    ("pattern", "replacement", "meanwhile"),
    [
        ("dimension: coupon {", "dimension: coupon {\n    hidden: yes", LATER),
        ("dimension: tax {", 'dimension: tax {\n    label: "VAT"', "SELECT 1"),
        ("  measure: count {", "  dimension: mine { sql: 1 ;; }\n  measure: count {", LATER),
        (r"(?s)  measure: avg_tax \{.*?\n  \}\n", "", LATER),
    ],
)
def test_an_edit_that_comes_with_a_local_run_is_not_written_over(job, project, pattern, replacement, meanwhile):
    job.repository.commit({ORDERS: re.sub(pattern, replacement, generated_by_hand(job, project, NAME))})
    assert job.held(meanwhile, merge_removals=True) == ["held-edited"]
    job.service.merge_by_hand()
    assert job.merge("ALTER TABLE orders ADD town TEXT").outcome == "merged"


@on_any_one
def test_a_column_that_is_taken_out_with_its_line_of_the_record_does_not_come_back_unattended(job):
    job.begin_merged()
    text = re.sub(r'(?s)  dimension: coupon \{.*?\n  \}\n|# \["coupon"[^\n]*\n', "", job.repository.read(ORDERS))
    assert "coupon" not in text
    job.repository.commit({ORDERS: text})
    assert job.held() == ["held-edited"]


@on_any_one
@pytest.mark.parametrize(
    "later", [LATER, "ALTER TABLE orders DROP first_name", "ALTER TABLE orders ALTER tax TYPE BIGINT"]
)
def test_a_local_run_alone_refuses_nothing(job, project, later):
    job.repository.commit({ORDERS: generated_by_hand(job, project, NAME)})
    assert job.merge(later, merge_removals=True).outcome == "merged"
