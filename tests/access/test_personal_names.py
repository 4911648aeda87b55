"""Which columns look like personal data. Each case is `column`, or `table.column`."""

import pytest

from lookgen.catalog import Kind
from lookgen.lookml.spelling import lookml_name
from lookgen.secrecy.secret_names import why_marked, why_secret


def found(cases, kind):
    parts = (case.rpartition(".") for case in cases.split())
    return ["".join(each) for each in parts if why_secret(lookml_name(each[2], "x"), kind, frozenset(), (), each[0])]


@pytest.mark.parametrize(
    ("kind", "personal", "others"),
    [
        (
            Kind.DATE,
            "dob date_of_birth BirthDate customer_birthday born_on",
            "birthday_email_sent_at dob_verified_at salary_date diagnosis_date adobe",
        ),
        (
            Kind.STRING,
            """home_address billing_address_line_2 street_address address1 customers.address staff.street
            customer.c_address
            home_address__street addresses.street store_staff.phone phone PhoneNumber emergency_phone phone__number
            mobile_no users.mobile phones.number diagnosis primary_diagnosis_code icd10 medical_conditions allergies
            blood_type dob_hash salary_encrypted""",
            """ip_address store_address email_address mac_address wallet_address address stores.address
            location__address__line
            stores.address_line_1 store_addresses.street billing_address_id customers.address_type home_page
            phone_type has_phone iphone store_phone suppliers.phone support_phone_number ordered_by_phone mobile
            phone_model salary_currency apple_pay pay_period health_status fault_diagnosis condition birth_country""",
        ),
        (
            Kind.NUMBER,
            """salary base_salary_usd hourly_wage wage_per_hour total_compensation bonus annual_bonus sign_on_bonus
            net_pay pay_rate salaries.amount customers.annual_income phone""",
            """payment payment_amount amount_to_pay bonus_points signup_bonus minimum_wage avg_salary net_income
            exposure_compensation rooms.hourly_rate account_health_score phone_calls phones sales_phone
            num_medications has_phone home_address_id""",
        ),
        (Kind.BOOLEAN, "is_pregnant has_disability", "has_phone is_disabled is_birthday is_healthy bonus"),
    ],
)
def test_names_that_look_personal(kind, personal, others):
    assert found(f"{personal} {others}", kind) == personal.split()


def test_a_classifiers_tag_marks_personal_data():
    tags = ["class.phone_number", "semantic_category=date_of_birth", "class.ip_address", "team=health"]
    assert [tag for tag in tags if why_marked([tag])] == tags[:2]
