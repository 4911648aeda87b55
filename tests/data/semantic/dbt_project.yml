name: rentals
version: "1.0"
profile: rentals
models: {rentals: {+materialized: table}}
