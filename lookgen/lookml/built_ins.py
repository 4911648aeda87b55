"""The formats and map layers that a model has without defining them."""

_CURRENCIES = ("usd", "gbp", "eur")

BUILT_IN = {
    "named_value_format": frozenset(
        {
            "id",
            *(f"{kind}_{digits}" for kind in ("decimal", "percent") for digits in range(5)),
            *(currency + digits for currency in _CURRENCIES for digits in ("", "_0")),
        }
    ),
    "map_layer": frozenset(
        {"countries", "uk_postcode_areas", "us_counties_fips", "us_states", "us_zipcode_tabulation_areas"}
    ),
}
